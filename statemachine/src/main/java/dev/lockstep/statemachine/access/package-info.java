/** Callers, with their rules and tokens, as the metadata holds them. */
@NullMarked
package dev.lockstep.statemachine.access;

import org.jspecify.annotations.NullMarked;
