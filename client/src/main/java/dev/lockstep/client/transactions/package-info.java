/** Seeing and ending the transactions of other producers. */
@NullMarked
package dev.lockstep.client.transactions;

import org.jspecify.annotations.NullMarked;
