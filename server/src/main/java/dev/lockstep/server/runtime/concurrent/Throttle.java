package dev.lockstep.server.runtime.concurrent;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.statemachine.store.StateClosedException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** Holds its users together to a number of bytes a second. Idle time earns no credit. */
public final class Throttle implements AutoCloseable {
  /** How soon a user that is waiting notices another rate. */
  private static final Duration RECHECK = Duration.ofMillis(100);

  private final LongSupplier bytesPerSecond;
  private final CountDownLatch closed = new CountDownLatch(1);
  private long totalBytes;

  /** The last of those, which have yet to have their time. */
  private double owedBytes;

  private long updatedNanos = System.nanoTime();

  public Throttle(long bytesPerSecond) {
    this(() -> bytesPerSecond);
  }

  public Throttle(LongSupplier bytesPerSecond) {
    this.bytesPerSecond = bytesPerSecond;
  }

  /**
   * Waits until earlier bytes have had their time.
   *
   * @throws StateClosedException once it is closed, also while waiting
   */
  public void admit(long bytes) {
    admit(bytes, () -> {});
  }

  /** The same, but runs the check while it waits, which ends the wait by throwing. */
  public void admit(long bytes, Runnable check) {
    long position = enqueue(bytes);
    for (long wait = nanosUntil(position); wait > 0; wait = nanosUntil(position)) {
      var unused =
          Uninterruptibles.awaitUninterruptibly(
              closed, Math.min(wait, RECHECK.toNanos()), TimeUnit.NANOSECONDS);
      checkOpen();
      check.run();
    }
    checkOpen();
  }

  /** Throws {@link StateClosedException} once it is closed, and never waits. */
  public void checkOpen() {
    if (closed.getCount() == 0) {
      throw new StateClosedException();
    }
  }

  /** Returns how many bytes came before. */
  private synchronized long enqueue(long bytes) {
    update(bytesPerSecond.getAsLong());
    owedBytes += bytes;
    totalBytes += bytes;
    return totalBytes - bytes;
  }

  private synchronized long nanosUntil(long position) {
    long rate = bytesPerSecond.getAsLong();
    update(rate);
    return (long) ((owedBytes - (totalBytes - position)) * 1e9 / rate);
  }

  private void update(long rate) {
    long now = System.nanoTime();
    owedBytes = Math.max(0, owedBytes - (now - updatedNanos) / 1e9 * rate);
    updatedNanos = now;
  }

  @Override
  public void close() {
    closed.countDown();
  }
}
