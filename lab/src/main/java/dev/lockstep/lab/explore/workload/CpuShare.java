package dev.lockstep.lab.explore.workload;

import com.google.common.base.Stopwatch;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Duration;

/**
 * How busy the machine is. A thread that sleeps is woken on time even on one that is overloaded.
 */
public final class CpuShare {
  /** Several of the scheduler's time slices. */
  private static final Duration WORK = Duration.ofMillis(10);

  private CpuShare() {}

  /** Computes for a moment, and returns how much of that time this thread ran: 1 if all of it. */
  public static double measureShare() {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    Stopwatch elapsed = Stopwatch.createStarted();
    long until = threads.getCurrentThreadCpuTime() + WORK.toNanos();
    while (threads.getCurrentThreadCpuTime() < until) {
      Thread.onSpinWait();
    }
    return (double) WORK.toNanos() / elapsed.elapsed().toNanos();
  }
}
