package dev.lockstep.server.node.metrics;

import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.HashMap;
import java.util.Map;

/** The gauges of one scrape. Nothing is kept, so a series goes with its topic or its node. */
final class Gauges {
  private final MetricSnapshots.Builder snapshots = MetricSnapshots.builder();

  void add(String name, String help, Number value) {
    snapshots.metricSnapshot(
        GaugeSnapshot.builder()
            .name(name)
            .help(help)
            .dataPoint(point(Labels.EMPTY, value))
            .build());
  }

  void add(String name, String help, String label, Map<String, ? extends Number> values) {
    var series = new HashMap<Labels, Number>();
    values.forEach((key, value) -> series.put(Labels.of(label, key), value));
    add(name, help, series);
  }

  void add(String name, String help, Map<Labels, ? extends Number> series) {
    GaugeSnapshot.Builder gauge = GaugeSnapshot.builder().name(name).help(help);
    series.forEach((labels, value) -> gauge.dataPoint(point(labels, value)));
    snapshots.metricSnapshot(gauge.build());
  }

  MetricSnapshots snapshots() {
    return snapshots.build();
  }

  private static GaugeDataPointSnapshot point(Labels labels, Number value) {
    return GaugeDataPointSnapshot.builder().labels(labels).value(value.doubleValue()).build();
  }
}
