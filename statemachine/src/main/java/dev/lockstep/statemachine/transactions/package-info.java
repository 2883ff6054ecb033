/** Transactions, as a partition takes part in them and as a coordinator decides them. */
@NullMarked
package dev.lockstep.statemachine.transactions;

import org.jspecify.annotations.NullMarked;
