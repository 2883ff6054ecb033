package dev.lockstep.server.runtime.concurrent;

import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Compares how long writes took in the last period with how long they usually take. It counts slow
 * writes, since a mean would move with the mix of small and large ones. Only {@link #record} is
 * thread-safe.
 */
final class WriteLatency {
  /** Four for each doubling, from 16 microseconds to 16 seconds. */
  private static final int BUCKETS = 80;

  private static final double FIRST_BUCKET_NANOS = 16_000;
  private static final double BUCKET_WIDTH = Math.log(2) / 4;

  /** A write is slow if it is over a bucket beyond this share of the usual ones. */
  private static final double USUAL_SHARE = 0.95;

  private static final double MEMORY_NANOS = (double) Duration.ofSeconds(3).toNanos();

  /** Rare writes are remembered for longer, or they would give no percentile. */
  private static final double MIN_REMEMBERED_WRITES = 200;

  private final AtomicLongArray current = new AtomicLongArray(BUCKETS);
  private final long[] last = new long[BUCKETS];
  private final double[] usual = new double[BUCKETS];

  void record(long nanos) {
    int bucket = (int) (Math.log(Math.max(1, nanos / FIRST_BUCKET_NANOS)) / BUCKET_WIDTH);
    current.incrementAndGet(Math.min(bucket, BUCKETS - 1));
  }

  void endPeriod() {
    Arrays.setAll(last, bucket -> current.getAndSet(bucket, 0));
  }

  /** Adds the last period to the usual ones, which have aged by so long. */
  void learn(long agedNanos) {
    double kept =
        Math.max(
            Math.exp(-agedNanos / MEMORY_NANOS),
            Math.min(1, MIN_REMEMBERED_WRITES / Arrays.stream(usual).sum()));
    Arrays.setAll(usual, bucket -> usual[bucket] * kept + last[bucket]);
  }

  /** Of the last period's writes; 0 if there were none, or nothing is usual yet. */
  double slowShare() {
    double wanted = USUAL_SHARE * Arrays.stream(usual).sum();
    if (wanted == 0) {
      return 0;
    }
    int bucket = 0;
    for (double seen = 0; seen < wanted; bucket++) {
      seen += usual[bucket];
    }
    double slow = (double) Arrays.stream(last).skip(bucket + 1L).sum();
    return slow / Math.max(1, Arrays.stream(last).sum());
  }
}
