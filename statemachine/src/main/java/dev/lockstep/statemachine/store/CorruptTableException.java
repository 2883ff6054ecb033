package dev.lockstep.statemachine.store;

/** A file of RocksDB's is damaged. No write can mend that: it takes a {@link Salvage}. */
public final class CorruptTableException extends DamagedStateException {
  private static final long serialVersionUID = 1L;

  CorruptTableException(String message, Throwable cause) {
    super(message, cause);
  }
}
