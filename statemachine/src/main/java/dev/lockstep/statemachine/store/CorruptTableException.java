package dev.lockstep.statemachine.store;

/** A file of RocksDB's is damaged or gone. No write can repair that: the state must be replaced. */
public final class CorruptTableException extends DamagedStateException {
  private static final long serialVersionUID = 1L;

  CorruptTableException(String message) {
    super(message);
  }

  CorruptTableException(String message, Throwable cause) {
    super(message, cause);
  }
}
