package dev.lockstep.server.membership;

import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.function.LongSupplier;

/**
 * Whether a node that has just started is still compiling its code, and how long its leaderships
 * stay away meanwhile. They return one by one, since only leading compiles the code for that.
 */
final class WarmUp {
  /** In units of the return delay. */
  private static final int LIMIT = 12;

  private static final Duration WINDOW = Duration.ofSeconds(2);

  /** A compiler that has worked for less in a window has settled. */
  private static final Duration BUSY = WINDOW.dividedBy(10);

  /** Its multiples, less their whole parts, are spread evenly however many they are. */
  private static final double GOLDEN_RATIO = 1.618033988749895;

  private final LongSupplier compilerMillis;
  private final long startNanos;
  private final Duration limit;
  private long sampledNanos;
  private long sampledMillis;
  private boolean compiling = true;

  WarmUp(Duration returnDelay, LongSupplier compilerMillis, long nowNanos) {
    this.compilerMillis = compilerMillis;
    limit = returnDelay.multipliedBy(LIMIT);
    startNanos = nowNanos;
    sampledNanos = nowNanos;
  }

  static long compilerMillis() {
    CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
    return compiler != null && compiler.isCompilationTimeMonitoringSupported()
        ? compiler.getTotalCompilationTime()
        : 0;
  }

  /**
   * How long a preferred replica is in sync before it leads, while its node warms up.
   *
   * @param rank how many others were waiting already. The first has only the usual delay, so that
   *     the node has led something before a rolling restart hands it everything.
   */
  static Duration delayOf(int rank, Duration returnDelay) {
    double units = 1 + (LIMIT - 1) * ((rank * GOLDEN_RATIO) % 1);
    return Duration.ofMillis((long) (units * returnDelay.toMillis()));
  }

  /** Within the limit it can begin again, as the first leaderships give the compiler new work. */
  boolean isUnderWay(long nowNanos) {
    if (Duration.ofNanos(nowNanos - startNanos).compareTo(limit) >= 0) {
      return false;
    }
    if (nowNanos - sampledNanos >= WINDOW.toNanos()) {
      long millis = compilerMillis.getAsLong();
      compiling = millis - sampledMillis >= BUSY.toMillis();
      sampledMillis = millis;
      sampledNanos = nowNanos;
    }
    return compiling;
  }
}
