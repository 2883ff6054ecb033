package dev.lockstep.statemachine.partition;

import dev.lockstep.statemachine.store.StorageException;

/** The stored bytes of a batch are not those that were appended. */
public final class DamagedBatchException extends StorageException {
  private static final long serialVersionUID = 1L;

  DamagedBatchException(long offset, String problem) {
    super("The batch at offset " + offset + " " + problem + ".");
  }
}
