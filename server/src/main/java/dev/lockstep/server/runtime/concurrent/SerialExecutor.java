package dev.lockstep.server.runtime.concurrent;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs tasks one at a time and in order, with no thread of its own. Nobody waits to get in, so a
 * task may take locks that its submitters hold. Submitters bound what they leave queued.
 */
public final class SerialExecutor implements Executor {
  private static final Logger LOG = LoggerFactory.getLogger(SerialExecutor.class);

  private final Executor pool;
  private final Queue<Runnable> waiting = new ArrayDeque<>(2);
  private boolean occupied;

  public SerialExecutor(Executor pool) {
    this.pool = pool;
  }

  /** For a task that may block: it runs on the pool. */
  @Override
  public void execute(Runnable task) {
    if (enter(task)) {
      pool.execute(() -> drain(task));
    }
  }

  /** For a brief task: it runs on this thread if no other is running, which saves a hand-off. */
  public void runBrief(Runnable task) {
    if (enter(task)) {
      run(task);
      Runnable next = next();
      if (next != null) {
        pool.execute(() -> drain(next));
      }
    }
  }

  private synchronized boolean enter(Runnable task) {
    if (occupied) {
      waiting.add(task);
      return false;
    }
    occupied = true;
    return true;
  }

  private synchronized @Nullable Runnable next() {
    Runnable next = waiting.poll();
    occupied = next != null;
    return next;
  }

  private void drain(Runnable first) {
    for (Runnable task = first; task != null; task = next()) {
      run(task);
    }
  }

  private static void run(Runnable task) {
    try {
      task.run();
    } catch (RuntimeException | Error e) {
      // Whatever it was, the next task must still get its turn.
      LOG.error("A task failed", e);
    }
  }
}
