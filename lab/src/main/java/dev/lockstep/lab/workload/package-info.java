/** The clients of a chaos run or an upgrade, which record a history for the checkers. */
@NullMarked
package dev.lockstep.lab.workload;

import org.jspecify.annotations.NullMarked;
