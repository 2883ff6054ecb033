package dev.lockstep.lab.load;

/** Records due at even intervals from a {@code nanoTime} on. */
public record Schedule(long startNanos, int perSecond) {
  public long dueAt(long number) {
    return startNanos + number * 1_000_000_000 / perSecond;
  }
}
