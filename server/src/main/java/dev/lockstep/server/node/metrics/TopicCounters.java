package dev.lockstep.server.node.metrics;

import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.wire.Coordination;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Counts what is appended to each topic, by how far its logs have grown between two scrapes, so
 * that a write pays nothing for it. A log's growth counts at the node that leads it at the scrape.
 */
final class TopicCounters implements MultiCollector {
  private final Cluster cluster;

  /** By Raft group, for every replica here. */
  private Map<Long, Appended> ends = Map.of();

  /** By topic id. */
  private Map<String, Appended> totals = Map.of();

  private record Appended(long records, long bytes) {
    static final Appended NOTHING = new Appended(0, 0);

    /** A log that a recovery has shortened has not grown. */
    Appended plusGrowth(Appended from, Appended to) {
      return new Appended(
          records + Math.max(0, to.records - from.records),
          bytes + Math.max(0, to.bytes - from.bytes));
    }
  }

  TopicCounters(Cluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public synchronized MetricSnapshots collect() {
    var records =
        CounterSnapshot.builder()
            .name("lockstep_topic_appended_records")
            .help("Records appended to the topic's partitions that this node leads.");
    var bytes =
        CounterSnapshot.builder()
            .name("lockstep_topic_appended_bytes")
            .help("Bytes appended to the topic's partitions that this node leads.");
    var newEnds = new HashMap<Long, Appended>();
    var newTotals = new HashMap<String, Appended>();
    for (TopicRecord topic : cluster.metadata().topics().values()) {
      if (!topic.getName().equals(Coordination.TOPIC)) {
        count(topic, newEnds)
            .ifPresent(
                total -> {
                  newTotals.put(topic.getId(), total);
                  records.dataPoint(point(topic, total.records()));
                  bytes.dataPoint(point(topic, total.bytes()));
                });
      }
    }
    ends = newEnds;
    totals = newTotals;
    return MetricSnapshots.of(records.build(), bytes.build());
  }

  /** Empty if this node has no replica of the topic. */
  private Optional<Appended> count(TopicRecord topic, Map<Long, Appended> newEnds) {
    Appended total = totals.getOrDefault(topic.getId(), Appended.NOTHING);
    boolean stored = false;
    for (Partition partition : Partition.of(topic)) {
      Optional<Replica> replica = cluster.routing().replica(partition);
      if (replica.isPresent()) {
        stored = true;
        LogHead head = replica.get().partitionLog().orElseThrow().head();
        var end = new Appended(head.getEndOffset(), head.getAppendedBytes());
        newEnds.put(partition.id(), end);
        if (replica.get().leadership().isReady()) {
          total = total.plusGrowth(ends.getOrDefault(partition.id(), end), end);
        }
      }
    }
    return stored ? Optional.of(total) : Optional.empty();
  }

  private static CounterDataPointSnapshot point(TopicRecord topic, long value) {
    return CounterDataPointSnapshot.builder()
        .labels(Labels.of("topic", topic.getName()))
        .value((double) value)
        .build();
  }
}
