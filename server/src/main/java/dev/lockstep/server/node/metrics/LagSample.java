package dev.lockstep.server.node.metrics;

import static io.prometheus.metrics.model.snapshots.Unit.millisToSeconds;

import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.server.coordinator.ConsumerLag;
import dev.lockstep.server.coordinator.GroupProgress;
import dev.lockstep.server.node.metrics.LagSeries.Lag;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;

/** The gauges of this node's groups at one moment, with a bound on their series. */
final class LagSample implements ConsumerLag.Visitor {
  /** Alerts rest on the groups' own series, so a low limit takes only the finer ones away. */
  private static final int MIN_GROUPS = 1000;

  /** About 10 MiB of heap. */
  private static final int MAX_STALLS = 100_000;

  /** After so long, a group that has no offset is taken for one that keeps them elsewhere. */
  private static final long MAX_WAIT_FOR_FIRST_COMMIT_MS = Duration.ofHours(1).toMillis();

  private final LagSeries groups;
  private final LagSeries topics;
  private final LagSeries partitions;
  private final Map<Labels, Group> kept = new HashMap<>();
  private final long nowMs;
  private final Map<Stall, Since> earlierStalls;
  private final Map<Stall, Since> stalls = new HashMap<>();
  private int groupCount;
  private long total;
  private boolean totalKnown = true;

  /** Where a group has records waiting. The offset is -1 if none is committed. */
  record Stall(String group, String topic, int partition, long offset) {}

  /** When the wait began, and where the log then ended. */
  record Since(long timeMs, long highWatermark) {}

  private record Group(GroupSummary summary, long stalledMs) {}

  /** The time is of any monotonic clock that the earlier sample used too. */
  LagSample(int limit, long nowMs, Map<Stall, Since> earlierStalls) {
    groups = new LagSeries(Math.max(limit, MIN_GROUPS));
    topics = new LagSeries(limit);
    partitions = new LagSeries(limit);
    this.nowMs = nowMs;
    this.earlierStalls = earlierStalls;
  }

  @Override
  public void visit(GroupProgress progress) {
    GroupSummary summary = progress.summary();
    List<DescribeGroupResponse.Partition> all = progress.due();
    Labels group = Labels.of("group", summary.getName());
    groupCount++;
    total += summary.getLag();
    totalKnown &= summary.getUnknownLags() == 0;
    long stalledMs =
        Math.max(
            stalledMs(summary.getName(), all),
            uncommittedMs(summary.getName(), progress.uncommitted()));
    if (progress.mayNeverCommit() && stalledMs > MAX_WAIT_FOR_FIRST_COMMIT_MS) {
      stalledMs = 0;
    }
    kept.put(group, new Group(summary, stalledMs));
    groups.offer(Lag.of(group, all)).ifPresent(omitted -> kept.remove(omitted.labels()));
    for (var entry : Multimaps.index(all, each -> each.getTopic()).asMap().entrySet()) {
      Labels topic = group.add("topic", entry.getKey());
      offerIfKnown(topics, Lag.of(topic, entry.getValue()));
      for (DescribeGroupResponse.Partition each : entry.getValue()) {
        offerIfKnown(partitions, Lag.ofPartition(topic, each));
      }
    }
  }

  private static void offerIfKnown(LagSeries series, Lag lag) {
    if (lag.records().isPresent()) {
      var unused = series.offer(lag);
    }
  }

  /** Lag in time cannot tell this: it also grows while a group works through a burst. */
  private long stalledMs(String group, List<DescribeGroupResponse.Partition> all) {
    long longestMs = 0;
    for (DescribeGroupResponse.Partition each : all) {
      var stall =
          new Stall(
              group,
              each.getTopic(),
              each.getPartition(),
              each.hasOffset() ? each.getOffset() : -1);
      // A leader may not tell the age. An election, which hides the lag too, does not end a stall.
      boolean waiting =
          each.hasLagMs()
              ? each.getLagMs() > 0
              : each.getLag() > 0 || earlierStalls.containsKey(stall);
      if (waiting) {
        Since since = earlierStalls.getOrDefault(stall, new Since(nowMs, each.getHighWatermark()));
        longestMs = Math.max(longestMs, nowMs - since.timeMs());
        if (stalls.size() < MAX_STALLS) {
          stalls.put(stall, since);
        }
      }
    }
    return longestMs;
  }

  /**
   * The owner may have begun at the end, so only the records that have arrived since are waiting.
   */
  private long uncommittedMs(String group, List<DescribeGroupResponse.Partition> all) {
    long longestMs = 0;
    for (DescribeGroupResponse.Partition each : all) {
      var stall = new Stall(group, each.getTopic(), each.getPartition(), -1);
      Since since = earlierStalls.get(stall);
      if (each.hasHighWatermark()
          && !each.getOwner().isEmpty()
          && (since == null || each.getHighWatermark() <= since.highWatermark())) {
        since = new Since(nowMs, each.getHighWatermark());
      } else if (since != null && each.getHighWatermark() > since.highWatermark()) {
        longestMs = Math.max(longestMs, nowMs - since.timeMs());
      }
      // Most of these are only watched, and must leave room for the others.
      if (since != null && stalls.size() < MAX_STALLS / 2) {
        stalls.put(stall, since);
      }
    }
    return longestMs;
  }

  /** Since when each has lasted, for the next sample. */
  Map<Stall, Since> stalls() {
    return stalls;
  }

  MetricSnapshots snapshots() {
    var gauges = new Gauges();
    groups.addTo(gauges, "lockstep_group_lag", "all its partitions");
    topics.addTo(gauges, "lockstep_group_topic_lag", "one topic");
    partitions.addTo(gauges, "lockstep_group_partition_lag", "one partition");
    addForGroups(
        gauges, "lockstep_group_members", "Members of a consumer group.", GroupSummary::getMembers);
    addForGroups(
        gauges,
        "lockstep_group_missed_deletes",
        "Partitions in which a group of Kafka clients has missed a delete.",
        GroupSummary::getMissedDeletes);
    addForGroups(
        gauges,
        "lockstep_group_unknown_lags",
        "Partitions in which a consumer group's lag is unknown.",
        GroupSummary::getUnknownLags);
    addForGroups(
        gauges,
        "lockstep_group_blocked_partitions",
        "Partitions in which a consumer group has reached an open transaction.",
        GroupSummary::getBlockedPartitions);
    gauges.add(
        "lockstep_group_stalled_seconds",
        "The longest that a consumer group's offset has stood still in a partition with records waiting.",
        Maps.transformValues(kept, group -> millisToSeconds(group.stalledMs())));
    gauges.add("lockstep_groups", "Consumer groups that this node coordinates.", groupCount);
    if (totalKnown) {
      gauges.add(
          "lockstep_consumer_lag",
          "The sum of the lags of all groups that this node coordinates.",
          total);
    }
    gauges.add(
        "lockstep_lag_series_omitted",
        "Lags that max-lag-series has left out.",
        "level",
        Map.of(
            "group",
            groups.omitted(),
            "topic",
            topics.omitted(),
            "partition",
            partitions.omitted()));
    return gauges.snapshots();
  }

  private void addForGroups(
      Gauges gauges, String name, String help, ToIntFunction<GroupSummary> value) {
    gauges.add(name, help, Maps.transformValues(kept, group -> value.applyAsInt(group.summary())));
  }
}
