package dev.lockstep.lab.bench;

/** Records due at even intervals from a {@code nanoTime} on. */
record SendSchedule(long startNanos, int perSecond) {
  long dueAt(long number) {
    return startNanos + number * 1_000_000_000 / perSecond;
  }
}
