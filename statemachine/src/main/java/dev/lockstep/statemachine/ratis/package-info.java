/** The thin adapter through which Ratis drives a replica's state. */
@NullMarked
package dev.lockstep.statemachine.ratis;

import org.jspecify.annotations.NullMarked;
