package dev.lockstep.server.runtime.concurrent;

import com.google.common.base.Ticker;
import java.time.Duration;

/**
 * Keeps a recurring job to a quarter of the time. One that has outgrown its interval would
 * otherwise pile up, and starve whatever shares its threads.
 */
public final class DutyCycle {
  private static final int REST_PER_RUN = 3;

  /** A run may have been long only because the process was paused. */
  private static final long MAX_REST_NANOS = Duration.ofMinutes(1).toNanos();

  private final Ticker ticker;
  private boolean running;
  private long beganNanos;
  private long dueNanos;

  public DutyCycle(Ticker ticker) {
    this.ticker = ticker;
    dueNanos = ticker.read();
  }

  /** If it returns true, call {@link #end} once the job is done. */
  public synchronized boolean tryBegin() {
    long now = ticker.read();
    if (running || now - dueNanos < 0) {
      return false;
    }
    running = true;
    beganNanos = now;
    return true;
  }

  public synchronized void end() {
    long now = ticker.read();
    running = false;
    dueNanos = now + Math.min(MAX_REST_NANOS, REST_PER_RUN * (now - beganNanos));
  }
}
