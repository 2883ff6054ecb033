package dev.lockstep.server.runtime.concurrent;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Delays and timeouts whose continuations run on a pool. {@link CompletableFuture}'s own run them
 * on the JVM's one timer thread, where a slow one delays every other timeout.
 */
public final class Scheduler {
  private static final int THREADS = 8;
  private static final Executor POOL = Threads.pool("scheduled", THREADS);
  private static final ScheduledThreadPoolExecutor TIMER =
      new ScheduledThreadPoolExecutor(1, Threads.factory("timer"));

  static {
    // Most timeouts never fire, and each would keep its future alive until it was due.
    TIMER.setRemoveOnCancelPolicy(true);
  }

  private Scheduler() {}

  public static CompletableFuture<Boolean> after(Duration delay) {
    return completeOnTimeout(new CompletableFuture<>(), true, delay);
  }

  /** Returns the same future, which fails with a {@link TimeoutException} unless done in time. */
  public static <T> CompletableFuture<T> orTimeout(CompletableFuture<T> future, Duration timeout) {
    return unlessDone(future, timeout, () -> future.completeExceptionally(new TimeoutException()));
  }

  /** Returns the same future, which gets the value unless it is done in time. */
  public static <T> CompletableFuture<T> completeOnTimeout(
      CompletableFuture<T> future, T value, Duration timeout) {
    return unlessDone(future, timeout, () -> future.complete(value));
  }

  private static <T> CompletableFuture<T> unlessDone(
      CompletableFuture<T> future, Duration timeout, Runnable action) {
    if (!future.isDone()) {
      Future<?> timer =
          TIMER.schedule(() -> POOL.execute(action), timeout.toNanos(), TimeUnit.NANOSECONDS);
      Futures.onDone(future, (value, failure) -> timer.cancel(false));
    }
    return future;
  }
}
