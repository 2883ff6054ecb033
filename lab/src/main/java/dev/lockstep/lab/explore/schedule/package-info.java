/** The steps of an operation, the faults to inject at them, and the order in which to try those. */
@NullMarked
package dev.lockstep.lab.explore.schedule;

import org.jspecify.annotations.NullMarked;
