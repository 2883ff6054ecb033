package dev.lockstep.server.storage.disk;

import dev.lockstep.statemachine.store.StorageException;

/** Work was postponed, since it would use the {@link DiskReserve}. It can be retried. */
public final class NoRoomException extends StorageException {
  private static final long serialVersionUID = 1L;

  NoRoomException(String message) {
    super(message);
  }
}
