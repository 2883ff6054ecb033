/** How a partition's batches are stored, digested by range, and read back. */
@NullMarked
package dev.lockstep.statemachine.batches;

import org.jspecify.annotations.NullMarked;
