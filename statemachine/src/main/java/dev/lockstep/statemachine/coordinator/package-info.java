/** The state of one coordinator of groups and transactions. */
@NullMarked
package dev.lockstep.statemachine.coordinator;

import org.jspecify.annotations.NullMarked;
