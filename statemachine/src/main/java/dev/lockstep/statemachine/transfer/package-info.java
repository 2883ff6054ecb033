/** Snapshot transfer: copies one replica's state to another, moving only the ranges that differ. */
@NullMarked
package dev.lockstep.statemachine.transfer;

import org.jspecify.annotations.NullMarked;
