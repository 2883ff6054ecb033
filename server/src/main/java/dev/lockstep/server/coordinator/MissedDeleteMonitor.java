package dev.lockstep.server.coordinator;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Lists;
import com.google.common.collect.Table;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.KafkaCommit;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.internal.state.NotePurges;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.statemachine.groups.MissedDeletes;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.TopicSetting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/**
 * Marks the offsets of Kafka groups that a purge of tombstones has passed. The clients cannot be
 * told, so the operator is.
 */
public final class MissedDeleteMonitor {
  /** So that a node that does not answer a survey holds up no commit for long. */
  private static final Duration MAX_COMMIT_DELAY = Duration.ofMillis(500);

  /** Few enough for a Raft entry, however long the topics' names. */
  private static final int POSITIONS_PER_NOTE = 4096;

  /** An offset that is being committed, and the one that it replaces. */
  private record Step(KafkaCommit.Offset next, Optional<OffsetRow> earlier, Partition partition) {}

  private record Watched(ActiveCoordinator coordinator, OffsetRow row, Partition partition) {}

  private final MetadataCache metadataCache;
  private final ConsumerLag lags;
  private final BatchedSurveys surveys;
  private final TokenBucket passes = new TokenBucket(1, Duration.ofSeconds(2));
  private final AtomicBoolean busy = new AtomicBoolean();

  MissedDeleteMonitor(MetadataCache metadataCache, ConsumerLag lags, Executor pool) {
    this.metadataCache = metadataCache;
    this.lags = lags;
    surveys = new BatchedSurveys(lags, pool);
  }

  /**
   * Stores a commit, and compares the offsets that it replaces with the purges so far. The answer
   * waits for that, so that a purge that follows it is not held against the earlier offsets.
   */
  public CompletableFuture<Void> checked(
      ActiveCoordinator coordinator, KafkaCommit commit, Supplier<CompletableFuture<Void>> store) {
    ClusterMetadata metadata = metadataCache.current();
    var steps = new ArrayList<Step>();
    for (KafkaCommit.Offset offset : commit.getOffsetsList()) {
      Position at = offset.getPosition();
      compactedPartition(at, metadata)
          .map(
              partition ->
                  new Step(
                      offset,
                      coordinator.state().committedOffset(commit.getMember().getGroup(), at),
                      partition))
          .filter(step -> step.earlier().filter(row -> row.getPosition().equals(at)).isEmpty())
          .ifPresent(steps::add);
    }
    if (steps.isEmpty()) {
      return store.get();
    }
    CompletableFuture<ClusterReport> survey = surveys.next(Lists.transform(steps, Step::partition));
    return store
        .get()
        .thenCompose(
            stored ->
                Scheduler.completeOnTimeout(
                    survey.thenCompose(
                        report ->
                            commitIfNews(coordinator, noteOf(commit.getMember(), steps, report))),
                    false,
                    MAX_COMMIT_DELAY))
        .thenAccept(noted -> {});
  }

  /** It never fails, since the offsets are stored whatever becomes of the note. */
  private static CompletableFuture<Boolean> commitIfNews(
      ActiveCoordinator coordinator, NotePurges note) {
    return coordinator.state().isNews(note)
        ? Futures.attempt(() -> coordinator.commit(Coordinate.newBuilder().setNotePurges(note)))
            .handle((done, failure) -> failure == null)
        : CompletableFuture.completedFuture(false);
  }

  private static NotePurges noteOf(MemberRef member, List<Step> steps, ClusterReport report) {
    NotePurges.Builder note = NotePurges.newBuilder().setGroup(member.getGroup());
    for (Step step : steps) {
      report.bestInformed(step.partition()).ifPresent(log -> add(note, member, step, log));
    }
    return note.build();
  }

  private static void add(NotePurges.Builder note, MemberRef member, Step step, ReplicaReport log) {
    Position.Builder next = step.next().getPosition().toBuilder().setCursor(log.getCursor());
    long from = step.earlier().map(row -> row.getPosition().getOffset()).orElse(0L);
    if (from > 0 && from <= next.getOffset()) {
      note.addPositions(next.setOffset(from));
      return;
    }
    // A tool that sets an offset is no member and knows no epoch. Its group may hold any record.
    boolean hasRead = member.getGeneration() >= 0 || step.next().getKafka().getLeaderEpoch() >= 0;
    boolean wasAtBeginning = from == 0 && (hasRead || step.earlier().isPresent());
    if (wasAtBeginning || next.getOffset() <= log.getStartOffset()) {
      // What the tombstones below it superseded was gone before the group could read it.
      next.getCursorBuilder().setCleanedOffset(log.getCompaction().getCleanedOffset());
    }
    note.addBeginnings(next);
  }

  private static Optional<Partition> compactedPartition(Position at, ClusterMetadata metadata) {
    return Optional.of(at)
        .filter(position -> ConsumerLag.isLive(position, metadata))
        .map(position -> metadata.topic(position.getTopic(), ""))
        .filter(
            topic -> TopicSetting.compacts(topic) && at.getPartition() < topic.getPartitionsCount())
        .map(topic -> new Partition(topic, at.getPartition()));
  }

  /** Looks at the offsets that stay where they are. */
  void review(List<ActiveCoordinator> coordinators) {
    if (busy.get() || !passes.tryTake()) {
      return;
    }
    ClusterMetadata metadata = metadataCache.current();
    var watched = new ArrayList<Watched>();
    for (ActiveCoordinator coordinator : coordinators) {
      for (OffsetRow row : coordinator.state().committedOffsets()) {
        if (row.hasKafka() && !row.getKafka().getMissedDelete()) {
          compactedPartition(row.getPosition(), metadata)
              .ifPresent(partition -> watched.add(new Watched(coordinator, row, partition)));
        }
      }
    }
    if (!watched.isEmpty()) {
      busy.set(true);
      // If it fails, the next pass finds the same.
      Futures.onDone(
          lags.survey(Lists.transform(watched, Watched::partition))
              .thenAccept(report -> note(watched, report)),
          (done, failure) -> busy.set(false));
    }
  }

  private static void note(List<Watched> watched, ClusterReport report) {
    Table<ActiveCoordinator, String, List<Position>> news = HashBasedTable.create();
    for (Watched each : watched) {
      report
          .bestInformed(each.partition())
          .map(log -> each.row().getPosition().toBuilder().setCursor(log.getCursor()).build())
          .filter(seen -> MissedDeletes.isNews(each.row(), seen))
          .ifPresent(
              seen ->
                  news.row(each.coordinator())
                      .computeIfAbsent(each.row().getGroup(), absent -> new ArrayList<>())
                      .add(seen));
    }
    for (var coordinator : news.rowMap().entrySet()) {
      for (var group : coordinator.getValue().entrySet()) {
        for (NotePurges note : notesOf(group.getKey(), group.getValue())) {
          var unused = coordinator.getKey().commit(Coordinate.newBuilder().setNotePurges(note));
        }
      }
    }
  }

  static List<NotePurges> notesOf(String group, List<Position> seen) {
    return Lists.partition(seen, POSITIONS_PER_NOTE).stream()
        .map(some -> NotePurges.newBuilder().setGroup(group).addAllPositions(some).build())
        .toList();
  }
}
