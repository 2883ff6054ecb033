package dev.lockstep.server.flow;

import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * A limit on bytes in flight. Users look for room and then charge, so that each can overshoot by
 * one piece of work, and a piece larger than the limit still gets through.
 */
public final class ByteBudget {
  private final long limitBytes;
  private final Queue<Runnable> waiting = new ArrayDeque<>();
  private long usedBytes;

  public ByteBudget(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  public synchronized boolean hasRoom() {
    return usedBytes < limitBytes;
  }

  public synchronized void charge(long bytes) {
    usedBytes += bytes;
  }

  public void release(long bytes) {
    charge(-bytes);
    wakeWaiters();
  }

  /** Runs the action once there is room, after those that asked earlier. One to a user, at most. */
  public void whenRoom(Runnable action) {
    synchronized (this) {
      waiting.add(action);
    }
    wakeWaiters();
  }

  private void wakeWaiters() {
    for (Runnable next = nextWaiter(); next != null; next = nextWaiter()) {
      next.run();
    }
  }

  private synchronized @Nullable Runnable nextWaiter() {
    return hasRoom() ? waiting.poll() : null;
  }
}
