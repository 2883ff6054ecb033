package dev.lockstep.server.storage.disk;

import dev.lockstep.statemachine.store.StorageException;

/** Work was put off, since it would take the {@link DiskReserve}. It can be tried again. */
public final class NoRoomException extends StorageException {
  private static final long serialVersionUID = 1L;

  NoRoomException(String message) {
    super(message);
  }
}
