package dev.lockstep.server.broker.console;

import dev.lockstep.internal.console.Sample;
import dev.lockstep.internal.console.Traffic;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * The traffic of each topic, of late.
 *
 * @param latest the last sample of each node that has one
 */
record Rates(List<Sample> latest) {
  /** Per second, over all nodes. */
  double of(String topic, ToLongFunction<Traffic> count) {
    return latest.stream()
        .mapToDouble(
            sample ->
                perSecond(
                    count.applyAsLong(
                        sample.getTopicsOrDefault(topic, Traffic.getDefaultInstance())),
                    sample))
        .sum();
  }

  static double perSecond(long count, Sample sample) {
    return count * 1000.0 / Math.max(1, sample.getDurationMs());
  }
}
