package dev.lockstep.cli.options;

/** Ends a command with exit code 2: its options are wrong, or do not go together. */
public final class UsageException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public UsageException(String message) {
    super(message);
  }

  /** Says where the value that a parser refused came from: a flag, a variable, a line of a file. */
  public UsageException(String origin, IllegalArgumentException refusal) {
    super(origin + ": " + refusal.getMessage(), refusal);
  }

  public static void check(boolean condition, String otherwise) {
    if (!condition) {
      throw new UsageException(otherwise);
    }
  }
}
