package dev.lockstep.server.runtime.concurrent;

import java.time.Duration;

/** Allows so many events in a period, and after a pause that many at once. */
public final class TokenBucket {
  private final long periodNanos;
  private final long stepNanos;
  private long paidUntilNanos = System.nanoTime();

  public TokenBucket(int events, Duration period) {
    periodNanos = period.toNanos();
    stepNanos = periodNanos / events;
  }

  public synchronized boolean tryTake() {
    long now = System.nanoTime();
    long owed = Math.max(0, paidUntilNanos - now) + stepNanos;
    if (owed > periodNanos) {
      return false;
    }
    paidUntilNanos = now + owed;
    return true;
  }
}
