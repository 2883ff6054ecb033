package dev.lockstep.cli.terminal;

/** Whoever read stdout has gone, as {@code head} does once it has enough. That is no failure. */
public final class OutputClosedException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  OutputClosedException() {
    super("Nothing reads stdout any more.");
  }
}
