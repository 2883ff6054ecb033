package dev.lockstep.statemachine.store;

/** The state was deleted, replaced by a snapshot or shut down while it was in use. Not a fault. */
public final class StateClosedException extends StorageException {
  private static final long serialVersionUID = 1L;

  public StateClosedException() {
    super("The replica was closed.");
  }
}
