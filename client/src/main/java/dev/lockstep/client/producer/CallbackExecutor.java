package dev.lockstep.client.producer;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.util.concurrent.RateLimiter;
import dev.lockstep.client.errors.WriteException;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * The thread that runs callbacks and completes futures, so that callers' code never blocks the
 * network.
 */
final class CallbackExecutor {
  private static final RateLimiter ONCE_A_SECOND = RateLimiter.create(1);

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

  SendFuture newFuture() {
    return new SendFuture();
  }

  /** A callback that fails must not keep the others from running, or a flush from ending. */
  static void call(
      SendCallback callback,
      @Nullable Acknowledgement acknowledgement,
      @Nullable WriteException failure) {
    try {
      callback.completed(acknowledgement, failure);
    } catch (RuntimeException | Error e) {
      if (ONCE_A_SECOND.tryAcquire()) {
        System.getLogger("dev.lockstep.client")
            .log(System.Logger.Level.WARNING, "A send's callback failed.", e);
      }
    }
  }

  /** The thread ends when it has run what is queued. */
  void shutdown() {
    executor.shutdown();
  }

  /** Its own callback, to save an object for each record. */
  final class SendFuture extends GuardedFuture<Acknowledgement> implements SendCallback {
    @Override
    public void completed(
        @Nullable Acknowledgement acknowledgement, @Nullable WriteException failure) {
      if (failure == null) {
        complete(Objects.requireNonNull(acknowledgement));
      } else {
        completeExceptionally(failure);
      }
    }
  }

  /** Turns the deadlock of a callback that waits for a later record into an exception. */
  private class GuardedFuture<T> extends CompletableFuture<T> {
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
