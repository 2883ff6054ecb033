package dev.lockstep.lab.explore.workload;

/** The cluster did not do something, although it had the time and the CPU for it. */
public final class NoProgressException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  NoProgressException(String message) {
    super(message);
  }
}
