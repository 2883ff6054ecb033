/** How a partition's batches are stored, summed up by range, and read back. */
@NullMarked
package dev.lockstep.statemachine.batches;

import org.jspecify.annotations.NullMarked;
