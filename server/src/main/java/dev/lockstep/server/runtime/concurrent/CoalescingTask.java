package dev.lockstep.server.runtime.concurrent;

import java.util.concurrent.Executor;

/**
 * A step that runs on a pool after every request, never twice at once. Requests that come before it
 * begins share a run. Each run joins the back of the pool's queue, so busy tasks take turns.
 */
public final class CoalescingTask {
  private final Executor pool;
  private final Runnable step;
  private boolean submitted;
  private boolean requested;

  public CoalescingTask(Executor pool, Runnable step) {
    this.pool = pool;
    this.step = step;
  }

  public void schedule() {
    synchronized (this) {
      requested = true;
      if (submitted) {
        return;
      }
      submitted = true;
    }
    pool.execute(this::run);
  }

  private void run() {
    synchronized (this) {
      requested = false;
    }
    try {
      step.run();
    } finally {
      if (isRequestedAgain()) {
        pool.execute(this::run);
      }
    }
  }

  private synchronized boolean isRequestedAgain() {
    submitted = requested;
    return requested;
  }
}
