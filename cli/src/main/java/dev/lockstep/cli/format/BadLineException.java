package dev.lockstep.cli.format;

/** A line is no record. The message is a sentence that the line's number goes in front of. */
public final class BadLineException extends Exception {
  private static final long serialVersionUID = 1L;

  public BadLineException(String problem) {
    super(problem);
  }
}
