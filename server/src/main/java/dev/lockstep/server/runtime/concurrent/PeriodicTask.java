package dev.lockstep.server.runtime.concurrent;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.statemachine.store.StateClosedException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A thread that takes a step at intervals, and sooner when woken. A failed step is tried again. */
public final class PeriodicTask implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PeriodicTask.class);

  /** One pass; it must be safe to repeat after failing anywhere. */
  public interface Step {
    void take() throws IOException;
  }

  private final Semaphore woken = new Semaphore(0);
  private final Thread thread;
  private volatile boolean closed;

  public PeriodicTask(String name, Duration interval, Step step) {
    thread = new Thread(() -> run(interval, step), name);
    thread.setDaemon(true);
  }

  public void start() {
    thread.start();
  }

  public void wake() {
    if (woken.availablePermits() == 0) {
      woken.release();
    }
  }

  /** For a long step to look at. The thread is never interrupted, which would close its files. */
  public boolean isClosed() {
    return closed;
  }

  private void run(Duration interval, Step step) {
    String lastFailure = "";
    while (!closed) {
      woken.drainPermits();
      try {
        step.take();
        lastFailure = "";
      } catch (IOException | RuntimeException | Error e) {
        if (!(Futures.cause(e) instanceof StateClosedException)
            && !lastFailure.equals(e.toString())) {
          LOG.error("The {} failed, and will try again", thread.getName(), e);
        }
        lastFailure = e.toString();
      }
      if (!closed) {
        var unused =
            Uninterruptibles.tryAcquireUninterruptibly(
                woken, interval.toNanos(), TimeUnit.NANOSECONDS);
      }
    }
  }

  /** Waits for the step in hand. */
  @Override
  public void close() {
    closed = true;
    woken.release();
    Uninterruptibles.joinUninterruptibly(thread);
  }
}
