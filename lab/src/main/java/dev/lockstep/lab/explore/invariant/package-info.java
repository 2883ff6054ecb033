/** What must hold after every event, judged on a model of each group's Raft state. */
@NullMarked
package dev.lockstep.lab.explore.invariant;

import org.jspecify.annotations.NullMarked;
