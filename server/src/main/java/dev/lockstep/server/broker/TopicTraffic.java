package dev.lockstep.server.broker;

import dev.lockstep.internal.console.Traffic;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** What clients have written to each topic, and read from it, since the last sample. */
public final class TopicTraffic {
  /** Only a topic that exists gets an entry, and a sample removes them all. */
  private final Map<String, Counts> byTopic = new ConcurrentHashMap<>();

  /** Changed only inside the map's {@code compute}, so no count is lost to a sample. */
  private static final class Counts {
    final Traffic.Builder traffic = Traffic.newBuilder();
    final LatencyBuckets latencies = new LatencyBuckets();
  }

  void produced(String topic, long records, long bytes, long latencyNanos) {
    byTopic.compute(
        topic,
        (name, known) -> {
          Counts counts = known == null ? new Counts() : known;
          counts.latencies.record(latencyNanos);
          counts
              .traffic
              .setRecordsIn(counts.traffic.getRecordsIn() + records)
              .setBytesIn(counts.traffic.getBytesIn() + bytes);
          return counts;
        });
  }

  void consumed(String topic, long records, long bytes) {
    if (records == 0) {
      return;
    }
    byTopic.compute(
        topic,
        (name, known) -> {
          Counts counts = known == null ? new Counts() : known;
          counts
              .traffic
              .setRecordsOut(counts.traffic.getRecordsOut() + records)
              .setBytesOut(counts.traffic.getBytesOut() + bytes);
          return counts;
        });
  }

  /** Returns the counts by topic, and begins anew. */
  public Map<String, Traffic> drain() {
    var drained = new HashMap<String, Traffic>();
    for (String topic : Set.copyOf(byTopic.keySet())) {
      Counts counts = byTopic.remove(topic);
      if (counts != null) {
        drained.put(topic, counts.traffic.addAllLatencies(counts.latencies.counts()).build());
      }
    }
    return drained;
  }
}
