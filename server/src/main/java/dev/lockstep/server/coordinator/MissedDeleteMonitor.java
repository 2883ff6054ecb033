package dev.lockstep.server.coordinator;

import com.google.common.base.Ticker;
import com.google.common.collect.Lists;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.KafkaCommit;
import dev.lockstep.internal.state.NotePurges;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.PartitionOffsets;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.runtime.concurrent.DutyCycle;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.statemachine.groups.MissedDeleteRule;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;

/**
 * Marks the offsets of Kafka groups that a purge of tombstones has passed. The clients cannot be
 * told, so the operator is.
 */
public final class MissedDeleteMonitor {
  /** So that a node that does not answer a survey holds up no request for long. */
  private static final Duration MAX_DELAY = Duration.ofMillis(500);

  /** Few enough for a Raft entry, however long the topics' names. */
  private static final int POSITIONS_PER_NOTE = 4096;

  private final MetadataCache metadataCache;
  private final ConsumerLag lags;
  private final BatchedSurveys surveys;
  private final Executor pool;
  private final Executor scans;
  private final TokenBucket passes = new TokenBucket(1, Duration.ofSeconds(2));
  private final DutyCycle offsetReviews = new DutyCycle(Ticker.systemTicker());

  /** Apart from the offsets: a late mark is still made, but a late beginning can hide a purge. */
  private final DutyCycle beginningReviews = new DutyCycle(Ticker.systemTicker());

  /** By group, since all members of a new one ask for their offsets at once. */
  private final Map<String, CompletableFuture<Boolean>> beginningsUnderWay =
      new ConcurrentHashMap<>();

  MissedDeleteMonitor(
      MetadataCache metadataCache, ConsumerLag lags, Executor pool, Executor scans) {
    this.metadataCache = metadataCache;
    this.lags = lags;
    this.pool = pool;
    this.scans = scans;
    surveys = new BatchedSurveys(lags, pool);
  }

  /**
   * Adds to a commit how far its partitions are purged by now, so that one entry has both. An idle
   * consumer repeats its offsets, and waits for nothing: the reviews compare those.
   */
  public CompletableFuture<KafkaCommit.Builder> withPurges(
      ActiveCoordinator coordinator, KafkaCommit.Builder commit) {
    var compacted = new CompactedPartitions(metadataCache.current());
    var partitions = new LinkedHashMap<Integer, Partition>();
    for (int index = 0; index < commit.getOffsetsCount(); index++) {
      Position at = commit.getOffsets(index).getPosition();
      Optional<Partition> partition = compacted.find(at);
      if (partition.isPresent()) {
        commit.getOffsetsBuilder(index).setCompacted(true);
        if (!coordinator.state().isWatchedAt(commit.getMember().getGroup(), at)) {
          partitions.put(index, partition.get());
        }
      }
    }
    if (partitions.isEmpty()) {
      return CompletableFuture.completedFuture(commit);
    }
    CompletableFuture<ClusterReport> survey = surveys.next(List.copyOf(partitions.values()));
    return Scheduler.completeOnTimeout(survey.copy(), ClusterReport.EMPTY, MAX_DELAY)
        .thenApply(
            report -> {
              partitions.forEach(
                  (index, partition) ->
                      CompactedPartitions.offsetsOf(partition, report)
                          .ifPresent(commit.getOffsetsBuilder(index)::setPartition));
              return commit;
            });
  }

  /**
   * Records the state of the partitions that a group's members are about to read for the first
   * time. It never fails, since the next review tries again.
   */
  public CompletableFuture<?> noteBeginnings(ActiveCoordinator coordinator, String group) {
    var compacted = new CompactedPartitions(metadataCache.current());
    List<Partition> partitions = compacted.notBegunBy(group, coordinator.state());
    if (partitions.isEmpty()) {
      return CompletableFuture.completedFuture(true);
    }
    var mine = new CompletableFuture<Boolean>();
    CompletableFuture<Boolean> underWay = beginningsUnderWay.putIfAbsent(group, mine);
    if (underWay == null) {
      Futures.onDone(
          Futures.attempt(() -> surveys.next(partitions))
              .thenCompose(report -> commit(coordinator, group, beginnings(partitions, report))),
          (done, failure) -> {
            beginningsUnderWay.remove(group);
            mine.complete(failure == null);
          });
    }
    return Scheduler.completeOnTimeout(
        (underWay == null ? mine : underWay).copy(), false, MAX_DELAY);
  }

  private static List<NotePurges.Seen> beginnings(
      List<Partition> partitions, ClusterReport report) {
    return partitions.stream()
        .flatMap(
            partition ->
                CompactedPartitions.offsetsOf(partition, report).stream()
                    .map(offsets -> seen(CompactedPartitions.positionOf(partition), offsets)))
        .toList();
  }

  /** Looks at the offsets that stay where they are, and at members that have asked for none. */
  void review(List<ActiveCoordinator> coordinators) {
    if (coordinators.isEmpty() || !passes.tryTake()) {
      return;
    }
    // If either fails, the next pass finds the same.
    if (beginningReviews.tryBegin()) {
      Futures.onDone(
          CompletableFuture.runAsync(() -> coordinators.forEach(this::noteAllBeginnings), pool),
          (done, failure) -> beginningReviews.end());
    }
    if (offsetReviews.tryBegin()) {
      Futures.onDone(
          Futures.attemptOn(scans, () -> scan(coordinators)),
          (done, failure) -> offsetReviews.end());
    }
  }

  private void noteAllBeginnings(ActiveCoordinator coordinator) {
    for (var group : coordinator.state().groups()) {
      var unused = noteBeginnings(coordinator, group.getName());
    }
  }

  /** It decodes the offsets twice, since all of them at once might not fit the heap. */
  private CompletableFuture<Boolean> scan(List<ActiveCoordinator> coordinators) {
    var compacted = new CompactedPartitions(metadataCache.current());
    Set<String> topicIds = compacted.topicIds();
    if (topicIds.isEmpty()) {
      return CompletableFuture.completedFuture(true);
    }
    var offsets = new HashMap<ActiveCoordinator, List<OffsetRow>>();
    var watched = new HashMap<Long, Partition>();
    for (ActiveCoordinator coordinator : coordinators) {
      List<OffsetRow> rows = coordinator.state().committedOffsets(topicIds::contains);
      offsets.put(coordinator, rows);
      for (OffsetRow row : rows) {
        watchedIn(row, compacted).ifPresent(partition -> watched.put(partition.id(), partition));
      }
    }
    if (watched.isEmpty()) {
      return CompletableFuture.completedFuture(true);
    }
    return lags.survey(List.copyOf(watched.values()))
        .thenApplyAsync(
            report -> {
              offsets.forEach((coordinator, rows) -> note(coordinator, rows, compacted, report));
              return true;
            },
            scans);
  }

  private static Optional<Partition> watchedIn(OffsetRow row, CompactedPartitions compacted) {
    return row.hasKafka() && !row.getKafka().getMissedDelete()
        ? compacted.find(row.getPosition())
        : Optional.empty();
  }

  private static void note(
      ActiveCoordinator coordinator,
      List<OffsetRow> rows,
      CompactedPartitions compacted,
      ClusterReport report) {
    var news = new HashMap<String, List<NotePurges.Seen>>();
    for (OffsetRow row : rows) {
      long committed = row.getPosition().getOffset();
      watchedIn(row, compacted)
          .flatMap(partition -> CompactedPartitions.offsetsOf(partition, report))
          .filter(offsets -> !MissedDeleteRule.atReview(row, committed, offsets).equals(row))
          .ifPresent(
              offsets ->
                  news.computeIfAbsent(row.getGroup(), absent -> new ArrayList<>())
                      .add(seen(row.getPosition(), offsets)));
    }
    for (var group : news.entrySet()) {
      var unused = commit(coordinator, group.getKey(), group.getValue());
    }
  }

  private static NotePurges.Seen seen(Position position, PartitionOffsets offsets) {
    return NotePurges.Seen.newBuilder().setPosition(position).setPartition(offsets).build();
  }

  private static CompletableFuture<?> commit(
      ActiveCoordinator coordinator, String group, List<NotePurges.Seen> seen) {
    return Futures.all(
        notesOf(group, seen).stream()
            .map(note -> coordinator.commit(Coordinate.newBuilder().setNotePurges(note)))
            .toList());
  }

  static List<NotePurges> notesOf(String group, List<NotePurges.Seen> seen) {
    return Lists.partition(seen, POSITIONS_PER_NOTE).stream()
        .map(some -> NotePurges.newBuilder().setGroup(group).addAllSeen(some).build())
        .toList();
  }
}
