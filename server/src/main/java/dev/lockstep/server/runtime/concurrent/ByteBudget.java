package dev.lockstep.server.runtime.concurrent;

import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A limit on bytes in flight. Users look for room and then charge, so that each can overshoot by
 * one piece of work, and a piece larger than the limit still gets through.
 */
public final class ByteBudget {
  private final long limitBytes;
  private final @Nullable ByteBudget whole;
  private final Set<Runnable> waiting = new LinkedHashSet<>();
  private long usedBytes;

  public ByteBudget(long limitBytes) {
    this(limitBytes, null);
  }

  private ByteBudget(long limitBytes, @Nullable ByteBudget whole) {
    this.limitBytes = limitBytes;
    this.whole = whole;
  }

  /** A budget for one user, who has room only while both it and this one have. */
  public ByteBudget share(int divisor) {
    return new ByteBudget(limitBytes / divisor, this);
  }

  public long limitBytes() {
    return limitBytes;
  }

  public boolean hasRoom() {
    return hasRoomBeside(0);
  }

  /** For a user that has charged this much already. */
  public synchronized boolean hasRoomBeside(long ownBytes) {
    return usedBytes - ownBytes < limitBytes && (whole == null || whole.hasRoomBeside(ownBytes));
  }

  /** Whether so many have overshot at once that it is spent one and a half times. */
  public synchronized boolean isOverdrawn() {
    return usedBytes > limitBytes + limitBytes / 2 || (whole != null && whole.isOverdrawn());
  }

  public synchronized void charge(long bytes) {
    usedBytes += bytes;
    if (whole != null) {
      whole.charge(bytes);
    }
  }

  public void release(long bytes) {
    charge(-bytes);
    if (whole != null) {
      whole.wakeWaiters();
    }
    wakeWaiters();
  }

  /** Runs the action once there is room, after those that asked earlier. One to a user, at most. */
  public void whenRoom(Runnable action) {
    synchronized (this) {
      waiting.add(action);
    }
    wakeWaiters();
  }

  /** For a user that has gone, and would otherwise be held in memory until there is room. */
  public synchronized void forget(Runnable action) {
    waiting.remove(action);
    if (whole != null) {
      whole.forget(action);
    }
  }

  private void wakeWaiters() {
    for (Runnable next = nextWaiter(); next != null; next = nextWaiter()) {
      if (whole == null) {
        next.run();
      } else {
        whole.whenRoom(next);
      }
    }
  }

  private synchronized @Nullable Runnable nextWaiter() {
    if (usedBytes >= limitBytes || waiting.isEmpty()) {
      return null;
    }
    Runnable first = waiting.iterator().next();
    waiting.remove(first);
    return first;
  }
}
