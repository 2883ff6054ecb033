package dev.lockstep.server.runtime.concurrent;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a burst of short tasks on one thread of a pool, where a plain pool would wake a thread for
 * each. It takes more threads when tasks are many or slow. Submitters bound what they leave queued.
 */
public final class BatchingExecutor implements Executor {
  private static final Logger LOG = LoggerFactory.getLogger(BatchingExecutor.class);

  /** Up to about this, waiting for a busy thread costs less than waking another. */
  private static final long SHORT_NANOS = Duration.ofMillis(1).toNanos();

  private static final int TASKS_PER_THREAD = 16;

  private final Executor pool;
  private final int parallelism;
  private final int maxThreads;
  private final Runnable wakeUp = this::addThreadIfNeeded;
  private final Queue<Runnable> waiting = new ArrayDeque<>();
  private int threads;
  private int starting;
  private long lastTakenNanos;

  /**
   * @param parallelism how many threads share a long queue
   * @param maxThreads how many there may be while others are held by slow tasks
   */
  public BatchingExecutor(Executor pool, int parallelism, int maxThreads) {
    this.parallelism = parallelism;
    this.pool = pool;
    this.maxThreads = maxThreads;
  }

  @Override
  public void execute(Runnable task) {
    synchronized (this) {
      waiting.add(task);
    }
    WakeUps.request(wakeUp);
  }

  /** Also for a timer to call: the thread that a task was left to may have blocked since. */
  public void addThreadIfNeeded() {
    if (reserveThread()) {
      var begun = new AtomicBoolean();
      try {
        pool.execute(
            () -> {
              if (!begun.getAndSet(true)) {
                WakeUps.holdDuring(this::drain);
              }
            });
      } catch (RuntimeException | Error noThread) {
        // The next request tries again. The pool may have queued this one all the same.
        if (!begun.getAndSet(true)) {
          cancelThread();
        }
        throw noThread;
      }
    }
  }

  private synchronized void cancelThread() {
    threads--;
    starting--;
  }

  private synchronized boolean reserveThread() {
    if (waiting.isEmpty() || starting > 0 || threads == maxThreads) {
      return false;
    }
    boolean backlog = threads < parallelism && waiting.size() > threads * TASKS_PER_THREAD;
    if (!backlog && System.nanoTime() - lastTakenNanos < SHORT_NANOS) {
      return false;
    }
    threads++;
    starting++;
    return true;
  }

  private void drain() {
    long releasedNanos = System.nanoTime();
    for (Runnable task = take(/* first= */ true); task != null; task = take(/* first= */ false)) {
      try {
        task.run();
      } catch (RuntimeException | Error e) {
        LOG.error("A task failed", e);
      }
      if (System.nanoTime() - releasedNanos > SHORT_NANOS) {
        WakeUps.request(wakeUp);
        WakeUps.release();
        releasedNanos = System.nanoTime();
      }
    }
  }

  /** With no task left, the thread no longer counts. */
  private synchronized @Nullable Runnable take(boolean first) {
    starting -= first ? 1 : 0;
    Runnable task = waiting.poll();
    if (task == null) {
      threads--;
    } else {
      lastTakenNanos = System.nanoTime();
    }
    return task;
  }
}
