package dev.lockstep.server.node.metrics;

import static java.net.HttpURLConnection.HTTP_OK;

import com.google.protobuf.ByteString;
import dev.lockstep.server.broker.TrafficMetrics;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.listener.http.Endpoint;
import dev.lockstep.server.listener.http.Response;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.metrics.Instruments;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.storage.journal.Journal;
import io.prometheus.metrics.core.datapoints.CounterDataPoint;
import io.prometheus.metrics.core.metrics.CounterWithCallback;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.instrumentation.jvm.JvmBufferPoolMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmGarbageCollectorMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmMemoryMetrics;
import io.prometheus.metrics.instrumentation.jvm.ProcessMetrics;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.InstantSource;
import java.util.Map;
import java.util.function.BooleanSupplier;

/**
 * The metrics of one node. They outlast its parts, so counters go on through a salvage. A scrape
 * asks no other node and reads no stored data.
 */
public final class Metrics {
  private final PrometheusRegistry registry = new PrometheusRegistry();
  private final Instruments instruments = new Instruments(registry);
  private final TrafficMetrics traffic = new TrafficMetrics(instruments);
  private final TimedDisk diskTimes = new TimedDisk(instruments);
  private final DamageCounters damage = new DamageCounters(instruments);
  private final OutOfSyncCounter syncLosses = new OutOfSyncCounter(instruments);
  private final CounterDataPoint elections =
      instruments.counter(
          "lockstep_elections_won_total", "Terms in which a replica of this node came to lead.");
  private final InstantSource clock;
  private final int maxLagSeries;

  public Metrics(NodeConfig config, InstantSource clock, BooleanSupplier ready) {
    this.clock = clock;
    maxLagSeries = config.monitoring().maxLagSeries();
    MultiCollector ofNode = () -> gaugesOf(config, ready.getAsBoolean());
    registry.register(ofNode);
    // Not the library's metrics of threads, which stop the JVM to look at each of thousands.
    JvmMemoryMetrics.builder().register(registry);
    JvmBufferPoolMetrics.builder().register(registry);
    JvmGarbageCollectorMetrics.builder().register(registry);
    ProcessMetrics.builder().register(registry);
  }

  public Map<String, Endpoint> pages() {
    return Map.of("/metrics", session -> scrape());
  }

  /** What a scrape would get. */
  public String text() throws IOException {
    return scrape().body().toStringUtf8();
  }

  public TrafficMetrics traffic() {
    return traffic;
  }

  /** Reports on the certificate until the result is closed. */
  public AutoCloseable watch(NodeTls tls) {
    MultiCollector expiry =
        () -> {
          var gauges = new Gauges();
          gauges.add(
              "lockstep_certificate_expiry_timestamp_seconds",
              "When the certificate that the node presents expires.",
              tls.expiry().getEpochSecond());
          return gauges.snapshots();
        };
    registry.register(expiry);
    return () -> registry.unregister(expiry);
  }

  /** Reports on the callers' quotas until the result is closed. */
  public AutoCloseable watch(AccessControl access) {
    CounterWithCallback throttled =
        CounterWithCallback.builder()
            .name("lockstep_throttled_seconds_total")
            .help("Time that callers have had to wait for their quotas of bytes a second.")
            .labelNames("traffic")
            .callback(
                series -> {
                  series.call(access.produceQuotas().throttledSeconds(), "produce");
                  series.call(access.fetchQuotas().throttledSeconds(), "fetch");
                })
            .register(registry);
    return () -> registry.unregister(throttled);
  }

  public Disk timed(Disk disk) {
    return diskTimes.timed(disk);
  }

  /** Reports on these parts until the result is closed. */
  public AutoCloseable watch(
      Cluster cluster, Replicas replicas, Journal journal, CoordinatorService coordinators) {
    replicas.leaders().elected().listen(elections::inc);
    damage.follow(replicas.health());
    PeriodicTask sampler = syncLosses.follow(cluster);
    var gauges =
        new ClusterGauges(cluster, replicas, journal, coordinators.transactionReports(), clock);
    registry.register(gauges);
    var groups = new GroupGauges(coordinators.lags(), maxLagSeries);
    registry.register(groups);
    var topics = new TopicCounters(cluster);
    registry.register(topics);
    return () -> {
      registry.unregister(topics);
      registry.unregister(groups);
      groups.close();
      registry.unregister(gauges);
      sampler.close();
    };
  }

  private Response scrape() throws IOException {
    var format = PrometheusTextFormatWriter.create();
    ByteString.Output text = ByteString.newOutput();
    format.write(text, registry.scrape());
    return new Response(HTTP_OK, format.getContentType(), text.toByteString());
  }

  private static MetricSnapshots gaugesOf(NodeConfig config, boolean ready) {
    File data = config.dataDirectory().toFile();
    var gauges = new Gauges();
    gauges.add("lockstep_node", "Always 1; names the node.", "node", Map.of(config.name(), 1));
    gauges.add("lockstep_ready", "1 if /readyz says ok.", ready ? 1 : 0);
    gauges.add(
        "lockstep_disk_size_bytes",
        "The size of the data directory's file system.",
        data.getTotalSpace());
    gauges.add(
        "lockstep_disk_free_bytes",
        "What the node may still write to the data directory's file system.",
        data.getUsableSpace());
    gauges.add(
        "jvm_threads_current",
        "Live threads.",
        ManagementFactory.getThreadMXBean().getThreadCount());
    return gauges.snapshots();
  }
}
