package dev.lockstep.server.coordination;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Iterables;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Sweep;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.server.cluster.Catalog;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Survey;
import dev.lockstep.server.flow.Futures;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.groups.Roll;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Set;

/** Has offsets removed once their records are gone: with their topic, or by retention. */
final class OffsetCleanup {
  /** For what a change of leader or a late commit has left. */
  private static final Duration INTERVAL = Duration.ofMinutes(1);

  private static final int MAX_TOPICS_PER_SWEEP = 1024;

  private final Catalog catalog;
  private final Lags lags;
  private final Stopwatch sinceLast = Stopwatch.createStarted();
  private long deletions;

  OffsetCleanup(Catalog catalog, Lags lags) {
    this.lags = lags;
    this.catalog = catalog;
  }

  /** For one thread. It looks at every offset, but only after a deletion or an interval. */
  void review(List<Tenure> tenures) {
    ClusterMetadata metadata = catalog.current();
    long deletionsBefore = deletions;
    deletions = metadata.lastTopicSerial() - metadata.topics().size();
    if (deletions != deletionsBefore || sinceLast.elapsed().compareTo(INTERVAL) >= 0) {
      sinceLast.reset().start();
      tenures.forEach(this::clean);
      tenures.forEach(tenure -> expireGroups(tenure, metadata));
    }
  }

  private void expireGroups(Tenure tenure, ClusterMetadata metadata) {
    Coordinator state = tenure.replica().partitionLog().orElseThrow().coordinator();
    long timeMs = tenure.replica().proposer().time();
    List<GroupTopics> idle =
        state.groups().stream()
            .filter(row -> Roll.isIdle(row, timeMs))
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
    Futures.onDone(
        lags.survey(partitions)
            .thenAccept(
                survey -> {
                  Sweep.Builder sweep = Sweep.newBuilder();
                  idle.stream()
                      .filter(group -> isPassedByRetention(group, survey))
                      .forEach(group -> sweep.addExpiredGroups(group.group().row().getName()));
                  if (sweep.getExpiredGroupsCount() > 0) {
                    var unused = tenure.commit(Coordinate.newBuilder().setSweep(sweep));
                  }
                }),
        (done, triedAgainLater) -> {});
  }

  /**
   * No record that it has read is left, and one that it has not is gone, so it cannot just go on.
   */
  private static boolean isPassedByRetention(GroupTopics group, Survey survey) {
    LongSummaryStatistics removedUnread =
        group
            .committed()
            .mapToLong(
                offset ->
                    survey
                        .bestInformed(partitionOf(offset, group.metadata()))
                        .map(log -> log.getStartOffset() - offset.getOffset())
                        .orElse(-1L))
            .summaryStatistics();
    return removedUnread.getMin() >= 0 && removedUnread.getMax() > 0;
  }

  private static Partition partitionOf(Position offset, ClusterMetadata metadata) {
    return new Partition(metadata.topic(offset.getTopic(), ""), offset.getPartition());
  }

  private void clean(Tenure tenure) {
    Set<String> missing = topicIds(tenure.replica().partitionLog().orElseThrow().coordinator());
    removeLive(missing);
    if (missing.isEmpty()) {
      return;
    }
    // Older metadata also lacks the topics that are new.
    Futures.onDone(
        catalog
            .catchUp()
            .thenRun(
                () -> {
                  if (removeLive(missing) && !missing.isEmpty()) {
                    var sweep =
                        Sweep.newBuilder()
                            .addAllDeletedTopicIds(Iterables.limit(missing, MAX_TOPICS_PER_SWEEP));
                    var unused = tenure.commit(Coordinate.newBuilder().setSweep(sweep));
                  }
                }),
        (done, triedAgainLater) -> {});
  }

  /** Returns false if the node's copy of the metadata is closed, and so names no topic. */
  private boolean removeLive(Set<String> topicIds) {
    ClusterMetadata metadata = catalog.current();
    metadata.topics().values().stream().map(TopicRecord::getId).forEach(topicIds::remove);
    return !metadata.topics().isEmpty();
  }

  private static Set<String> topicIds(Coordinator state) {
    var ids = new HashSet<String>();
    state.groups().stream()
        .flatMap(row -> state.group(row.getName()).stream())
        .forEach(
            group -> {
              group.row().getInitialShapesList().stream().map(TopicShape::getId).forEach(ids::add);
              group.offsets().forEach(row -> ids.add(row.getPosition().getTopicId()));
            });
    return ids;
  }
}
