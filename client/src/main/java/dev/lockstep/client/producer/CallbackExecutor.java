package dev.lockstep.client.producer;

import static com.google.common.base.Preconditions.checkState;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** The thread that completes futures, so that callers' code never blocks the network. */
final class CallbackExecutor {
  private volatile @Nullable Thread thread;

  /**
   * The {@link SendBuffer} bounds the queue. A send that races with close fails on its own thread.
   */
  private final ThreadPoolExecutor executor =
      new ThreadPoolExecutor(
          1,
          1,
          0,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(),
          this::newThread,
          (task, stopped) -> task.run());

  private Thread newThread(Runnable worker) {
    var started = new Thread(worker, "lockstep-callbacks");
    started.setDaemon(true);
    thread = started;
    return started;
  }

  void execute(Runnable task) {
    executor.execute(task);
  }

  boolean isCurrentThread() {
    return Thread.currentThread().equals(thread);
  }

  void checkMayWait(String action) {
    checkState(
        !isCurrentThread(),
        "A producer's callback cannot %s: it would wait for itself. Use another thread.",
        action);
  }

  <T> CompletableFuture<T> newFuture() {
    return new GuardedFuture<>();
  }

  /** The thread ends when it has run what is queued. */
  void shutdown() {
    executor.shutdown();
  }

  /** Turns the deadlock of a callback that waits for a later record into an exception. */
  private final class GuardedFuture<T> extends CompletableFuture<T> {
    @Override
    public T get() throws InterruptedException, ExecutionException {
      checkWait();
      return super.get();
    }

    @Override
    public T get(long timeout, TimeUnit unit)
        throws InterruptedException, ExecutionException, TimeoutException {
      checkWait();
      return super.get(timeout, unit);
    }

    @Override
    public T join() {
      checkWait();
      return super.join();
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
      return new GuardedFuture<>();
    }

    private void checkWait() {
      if (!isDone()) {
        checkMayWait("wait for another of its records");
      }
    }
  }
}
