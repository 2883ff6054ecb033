package dev.lockstep.server.storage.disk;

import dev.lockstep.statemachine.store.DamagedStateException;

/** Bytes that had been made durable are changed or gone. Nothing is deleted on account of it. */
public final class DamageException extends DamagedStateException {
  private static final long serialVersionUID = 1L;

  public DamageException(String message) {
    super("Damaged data: " + message);
  }
}
