package dev.lockstep.lab.support;

/** A run cannot go on, or its result cannot be trusted. The message is for the user. */
public final class LabException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public LabException(String message) {
    super(message);
  }

  public LabException(String message, Throwable cause) {
    super(message + ": " + cause.getMessage(), cause);
  }

  public static LabException stopping() {
    return new LabException("The lab is stopping.");
  }
}
