package dev.lockstep.server.runtime.concurrent;

import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.Executor;

/**
 * Runs tasks on at most so many of a pool's threads, which leaves the rest to others. Submitters
 * bound what they leave queued.
 */
public final class LimitedExecutor implements Executor {
  private final Executor pool;
  private final Queue<Runnable> waiting = new ArrayDeque<>();
  private int idle;

  public LimitedExecutor(Executor pool, int threads) {
    this.pool = pool;
    idle = threads;
  }

  @Override
  public void execute(Runnable task) {
    synchronized (this) {
      if (idle == 0) {
        waiting.add(task);
        return;
      }
      idle--;
    }
    submit(task);
  }

  /**
   * Each task goes to the back of the pool's queue, so that busy shares take turns with the rest.
   */
  private void submit(Runnable task) {
    pool.execute(
        () -> {
          try {
            task.run();
          } finally {
            next().ifPresent(this::submit);
          }
        });
  }

  private synchronized Optional<Runnable> next() {
    if (waiting.isEmpty()) {
      idle++;
    }
    return Optional.ofNullable(waiting.poll());
  }
}
