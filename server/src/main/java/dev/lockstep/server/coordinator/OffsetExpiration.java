package dev.lockstep.server.coordinator;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Iterables;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Sweep;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.groups.GroupRows;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Set;

/** Has offsets removed once their records are gone: with their topic, or by retention. */
final class OffsetExpiration {
  /** For what a change of leader or a late commit has left. */
  private static final Duration INTERVAL = Duration.ofMinutes(1);

  private static final int MAX_TOPICS_PER_SWEEP = 1024;

  private final MetadataCache metadataCache;
  private final ConsumerLag lags;
  private final Stopwatch sinceLast = Stopwatch.createStarted();
  private long deletions;

  OffsetExpiration(MetadataCache metadataCache, ConsumerLag lags) {
    this.lags = lags;
    this.metadataCache = metadataCache;
  }

  /** For one thread. It looks at every offset, but only after a deletion or an interval. */
  void review(List<ActiveCoordinator> coordinators) {
    ClusterMetadata metadata = metadataCache.current();
    long deletionsBefore = deletions;
    deletions = metadata.lastTopicSerial() - metadata.topics().size();
    if (deletions != deletionsBefore || sinceLast.elapsed().compareTo(INTERVAL) >= 0) {
      sinceLast.reset().start();
      coordinators.forEach(this::removeOffsetsOfDeletedTopics);
      coordinators.forEach(active -> expireGroups(active, metadata));
    }
  }

  private void expireGroups(ActiveCoordinator active, ClusterMetadata metadata) {
    Coordinator state = active.state();
    long timeMs = active.time();
    List<GroupTopics> idle =
        state.groups().stream()
            .filter(row -> GroupRows.isIdle(row, timeMs))
            .flatMap(row -> state.group(row.getName()).stream())
            .map(group -> new GroupTopics(group, metadata))
            .filter(GroupTopics::areAllKnown)
            .toList();
    List<Partition> partitions =
        idle.stream()
            .flatMap(GroupTopics::committed)
            .map(offset -> partitionOf(offset, metadata))
            .toList();
    if (partitions.isEmpty()) {
      return;
    }
    // If it fails, a later review tries again.
    var unused = lags.survey(partitions).thenAccept(report -> expire(active, idle, report));
  }

  private static void expire(
      ActiveCoordinator active, List<GroupTopics> idle, ClusterReport report) {
    Sweep.Builder sweep = Sweep.newBuilder();
    idle.stream()
        .filter(group -> isPassedByRetention(group, report))
        .forEach(group -> sweep.addExpiredGroups(group.group().row().getName()));
    if (sweep.getExpiredGroupsCount() > 0) {
      var unused = active.commit(Coordinate.newBuilder().setSweep(sweep));
    }
  }

  /**
   * No record that it has read is left, and one that it has not is gone, so it cannot just go on.
   */
  private static boolean isPassedByRetention(GroupTopics group, ClusterReport report) {
    var removedUnread = new LongSummaryStatistics();
    for (Position offset : group.committed().toList()) {
      var log = report.bestInformed(partitionOf(offset, group.metadata()));
      removedUnread.accept(log.isEmpty() ? -1 : log.get().getStartOffset() - offset.getOffset());
    }
    return removedUnread.getMin() >= 0 && removedUnread.getMax() > 0;
  }

  private static Partition partitionOf(Position offset, ClusterMetadata metadata) {
    return new Partition(metadata.topic(offset.getTopic(), ""), offset.getPartition());
  }

  private void removeOffsetsOfDeletedTopics(ActiveCoordinator active) {
    Set<String> missing = topicIds(active.state());
    removeLive(missing);
    if (missing.isEmpty()) {
      return;
    }
    // Older metadata also lacks the topics that are new.
    var unused = metadataCache.catchUp().thenRun(() -> sweepIfStillMissing(active, missing));
  }

  private void sweepIfStillMissing(ActiveCoordinator active, Set<String> missing) {
    if (removeLive(missing) && !missing.isEmpty()) {
      var sweep =
          Sweep.newBuilder().addAllDeletedTopicIds(Iterables.limit(missing, MAX_TOPICS_PER_SWEEP));
      var unused = active.commit(Coordinate.newBuilder().setSweep(sweep));
    }
  }

  /** Returns false if the node's copy of the metadata is closed, and so names no topic. */
  private boolean removeLive(Set<String> topicIds) {
    ClusterMetadata metadata = metadataCache.current();
    metadata.topics().values().stream().map(TopicRecord::getId).forEach(topicIds::remove);
    return !metadata.topics().isEmpty();
  }

  private static Set<String> topicIds(Coordinator state) {
    var ids = new HashSet<>(state.topicIdsOfOffsets());
    state
        .groups()
        .forEach(group -> group.getInitialShapesList().forEach(shape -> ids.add(shape.getId())));
    return ids;
  }
}
