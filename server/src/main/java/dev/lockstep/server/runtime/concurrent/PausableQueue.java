package dev.lockstep.server.runtime.concurrent;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Holds work back for a bounded time, and then starts it in the order in which it came. What waits
 * here is bounded by its callers' memory budgets.
 */
public final class PausableQueue {
  private final Queue<Runnable> waiting = new ArrayDeque<>();
  private boolean inForce;

  /** Later than the end, since new work must queue behind the work that has waited. */
  private volatile boolean over;

  private PausableQueue(boolean inForce) {
    this.inForce = inForce;
    over = !inForce;
  }

  /** One that holds nothing back. */
  public static PausableQueue none() {
    return new PausableQueue(false);
  }

  /** At the limit it ends by itself, on the executor. */
  public static PausableQueue begin(Duration limit, Executor executor) {
    var pause = new PausableQueue(true);
    CompletableFuture.delayedExecutor(limit.toNanos(), TimeUnit.NANOSECONDS, executor)
        .execute(pause::end);
    return pause;
  }

  /** Starts the work now if the pause is over, and otherwise when it ends. */
  public <T> CompletableFuture<T> after(Supplier<CompletableFuture<T>> work) {
    if (!over) {
      synchronized (this) {
        if (!over) {
          var turn = new CompletableFuture<Void>();
          CompletableFuture<T> result = turn.thenCompose(now -> work.get());
          waiting.add(() -> turn.complete(null));
          return result;
        }
      }
    }
    return work.get();
  }

  /** Whether it has let no work start yet. */
  public synchronized boolean isInForce() {
    return inForce;
  }

  public boolean isOver() {
    return over;
  }

  /** The first call starts the waiting work, on its own thread. */
  public void end() {
    synchronized (this) {
      if (!inForce) {
        return;
      }
      inForce = false;
    }
    for (Runnable work = next(); work != null; work = next()) {
      work.run();
    }
  }

  private synchronized @Nullable Runnable next() {
    over = waiting.isEmpty();
    return waiting.poll();
  }
}
