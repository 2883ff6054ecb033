package dev.lockstep.statemachine.store;

/** Stored bytes are not those that were written. An intact copy can repair this; a retry cannot. */
public class DamagedStateException extends StorageException {
  private static final long serialVersionUID = 1L;

  public DamagedStateException(String message) {
    super(message);
  }

  public DamagedStateException(String message, Throwable cause) {
    super(message, cause);
  }
}
