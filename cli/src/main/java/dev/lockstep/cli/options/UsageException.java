package dev.lockstep.cli.options;

import java.util.function.Supplier;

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

  /** For a call of the client that checks what the user typed. */
  public static <T> T unlessRefused(Supplier<T> call) {
    try {
      return call.get();
    } catch (IllegalArgumentException refusal) {
      throw new UsageException(String.valueOf(refusal.getMessage()));
    }
  }
}
