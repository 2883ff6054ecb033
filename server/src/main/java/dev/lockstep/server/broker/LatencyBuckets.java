package dev.lockstep.server.broker;

import com.google.common.primitives.Ints;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalDouble;

/** A histogram of durations. Unlike percentiles, those of several nodes can be added up. */
public final class LatencyBuckets {
  /** Where the first bucket ends. Every second one ends at twice the time. */
  private static final double FIRST_MS = 0.125;

  /** The last begins at about a minute. */
  private static final int BUCKETS = 40;

  private final int[] counts = new int[BUCKETS];

  void record(long nanos) {
    double doublings = Math.log(nanos / 1e6 / FIRST_MS) / Math.log(2);
    counts[Ints.constrainToRange((int) Math.ceil(2 * doublings), 0, BUCKETS - 1)]++;
  }

  /** Adds what {@link #counts} gave. */
  public void add(List<Integer> others) {
    for (int bucket = 0; bucket < Math.min(others.size(), BUCKETS); bucket++) {
      counts[bucket] += others.get(bucket);
    }
  }

  /** Up to the last bucket that is not empty. */
  public List<Integer> counts() {
    int used = BUCKETS;
    while (used > 0 && counts[used - 1] == 0) {
      used--;
    }
    return Ints.asList(Arrays.copyOf(counts, used));
  }

  /** In milliseconds, interpolated within its bucket. Empty if nothing was recorded. */
  public OptionalDouble quantile(double fraction) {
    double rank = fraction * Arrays.stream(counts).asLongStream().sum();
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
      if (counts[bucket] > 0 && rank <= counts[bucket]) {
        return OptionalDouble.of(FIRST_MS * Math.pow(2, (bucket - 1 + rank / counts[bucket]) / 2));
      }
      rank -= counts[bucket];
    }
    return OptionalDouble.empty();
  }
}
