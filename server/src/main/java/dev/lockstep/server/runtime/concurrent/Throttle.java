package dev.lockstep.server.runtime.concurrent;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.statemachine.store.StateClosedException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Holds its users together to a number of bytes a second. Idle time earns no credit. */
public final class Throttle implements AutoCloseable {
  private final long bytesPerSecond;
  private final CountDownLatch closed = new CountDownLatch(1);
  private long freeAtNanos = System.nanoTime();

  public Throttle(long bytesPerSecond) {
    this.bytesPerSecond = bytesPerSecond;
  }

  /**
   * Waits until earlier bytes have had their time.
   *
   * @throws StateClosedException once it is closed, also while waiting
   */
  public void admit(long bytes) {
    if (Uninterruptibles.awaitUninterruptibly(closed, reserve(bytes), TimeUnit.NANOSECONDS)) {
      throw new StateClosedException();
    }
  }

  /** Throws {@link StateClosedException} once it is closed, and never waits. */
  public void checkOpen() {
    if (closed.getCount() == 0) {
      throw new StateClosedException();
    }
  }

  private synchronized long reserve(long bytes) {
    long now = System.nanoTime();
    long wait = Math.max(0, freeAtNanos - now);
    freeAtNanos = now + wait + (long) (bytes * 1e9 / bytesPerSecond);
    return wait;
  }

  @Override
  public void close() {
    closed.countDown();
  }
}
