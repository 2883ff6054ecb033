package dev.lockstep.server.runtime.metrics;

import com.google.common.collect.Maps;
import io.prometheus.metrics.core.datapoints.CounterDataPoint;
import io.prometheus.metrics.core.datapoints.DistributionDataPoint;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * Makes counters and histograms that cost an add or two to update: labels are looked up in advance,
 * and no exemplar is sampled. Every series exists from the start, so its first event is a rise.
 */
public record Instruments(PrometheusRegistry registry) {
  /** From the fsync of a fast disk to the default {@code request-timeout}. */
  private static final double[] BUCKET_SECONDS = {
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10
  };

  public CounterDataPoint counter(String name, String help) {
    return Counter.builder()
        .name(name)
        .help(help)
        .withoutExemplars()
        .register(registry)
        .labelValues();
  }

  /** One series for each constant. Its label is its name, without the label's own as a prefix. */
  public <E extends Enum<E>> Map<E, CounterDataPoint> counters(
      String name, String help, String label, Set<E> constants) {
    Counter family =
        Counter.builder()
            .name(name)
            .help(help)
            .labelNames(label)
            .withoutExemplars()
            .register(registry);
    return Maps.toMap(
        constants,
        constant ->
            family.labelValues(
                constant.name().toLowerCase(Locale.ROOT).replaceFirst("^" + label + "_", "")));
  }

  public DistributionDataPoint seconds(String name, String help) {
    return Histogram.builder()
        .name(name)
        .help(help)
        .classicOnly()
        .classicUpperBounds(BUCKET_SECONDS)
        .withoutExemplars()
        .register(registry)
        .labelValues();
  }
}
