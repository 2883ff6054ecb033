package dev.lockstep.client.errors;

/** A file is not a whole backup that this version can read. */
public final class BadBackupException extends LockstepException {
  private static final long serialVersionUID = 1L;

  /** What is wrong with the file. */
  public enum Fault {
    /** It does not begin as a backup does. */
    FOREIGN,
    /** A later version of Lockstep wrote it. */
    NEWER_FORMAT,
    /** It ends too soon. */
    TRUNCATED,
    /** Some of its bytes are not those that were written. */
    DAMAGED
  }

  private final Fault fault;

  public BadBackupException(Fault fault, String message) {
    super(Reason.BAD_BACKUP, message);
    this.fault = fault;
  }

  public Fault fault() {
    return fault;
  }
}
