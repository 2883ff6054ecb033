/** Makes one replica's state the same as another's, moving only the ranges that differ. */
@NullMarked
package dev.lockstep.statemachine.transfer;

import org.jspecify.annotations.NullMarked;
