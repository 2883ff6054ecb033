package dev.lockstep.server.cluster;

import com.google.common.collect.Streams;
import dev.lockstep.api.v1.CompactionStatus;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.internal.peer.ReportAnswer;
import dev.lockstep.internal.peer.ReportCall;
import dev.lockstep.internal.state.Cleaning;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.storage.disk.DiskSpace;
import dev.lockstep.server.transport.Peer;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.compaction.CompactionSchedule;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.partition.LogReader;
import java.time.Duration;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;

/** Collects every node's report on its replicas, and makes this node's. */
public final class StatusCollector {
  private static final Duration TIMEOUT = Duration.ofSeconds(2);

  private final PeerTransport transport;
  private final Replicas replicas;
  private final MetadataCache metadataCache;
  private final CompactionStalls stalls;
  private final DiskSpace disk;

  StatusCollector(
      PeerTransport transport,
      Replicas replicas,
      MetadataCache metadataCache,
      CompactionStalls stalls,
      DiskSpace disk) {
    this.disk = disk;
    this.stalls = stalls;
    this.transport = transport;
    this.replicas = replicas;
    this.metadataCache = metadataCache;
    transport.rpc().serve(Frame.BodyCase.REPORT, frame -> answer(frame.getReport()));
  }

  /** The state of the groups in the range, both ends included, from the nodes that answer. */
  public CompletableFuture<ClusterReport> survey(long firstGroup, long lastGroup) {
    return askAll(ReportCall.newBuilder().setFirstGroup(firstGroup).setLastGroup(lastGroup))
        .thenApply(ClusterReport::new);
  }

  /** The state of at least these topics' partitions. Without any, it asks nobody. */
  public CompletableFuture<ClusterReport> survey(List<TopicRecord> topics) {
    LongSummaryStatistics ids =
        topics.stream()
            .flatMapToLong(
                topic ->
                    LongStream.of(
                        GroupIds.of(topic, 0), GroupIds.of(topic, topic.getPartitionsCount() - 1)))
            .summaryStatistics();
    return topics.isEmpty()
        ? CompletableFuture.completedFuture(ClusterReport.EMPTY)
        : survey(ids.getMin(), ids.getMax());
  }

  public CompletableFuture<ClusterReport> collectAll() {
    return survey(0, Long.MAX_VALUE);
  }

  /** The state of this node's partition replicas. It asks nobody and reads no disk. */
  public ReportAnswer own() {
    return report(ReportCall.newBuilder().setLastGroup(Long.MAX_VALUE).build());
  }

  /**
   * Waits for every node to apply the metadata this far, and gives the peers that are up and have
   * not done so in time. Such a peer delays its answer beyond the timeout here.
   */
  public CompletableFuture<List<String>> behindMetadata(long index) {
    return askAll(ReportCall.newBuilder().setMetadataIndex(index))
        .thenApply(
            answers ->
                transport.peers().stream()
                    .filter(Peer::isUp)
                    .map(Peer::id)
                    .filter(member -> !answers.containsKey(member))
                    .toList());
  }

  private CompletableFuture<Map<String, ReportAnswer>> askAll(ReportCall.Builder call) {
    return transport
        .rpc()
        .askAll(Frame.newBuilder().setReport(call), TIMEOUT, Frame::getReportAnswer)
        .successful();
  }

  private CompletableFuture<Frame.Builder> answer(ReportCall call) {
    return metadataCache
        .awaitApplied(call.getMetadataIndex())
        .thenApply(applied -> Frame.newBuilder().setReportAnswer(report(call)));
  }

  private ReportAnswer report(ReportCall call) {
    ReportAnswer.Builder answer =
        ReportAnswer.newBuilder()
            .setDiskUsedBytes(disk.usedBytes())
            .setDiskFreeBytes(disk.freeBytes());
    Streams.concat(
            replicas.health().troubledGroups().stream(),
            replicas.newcomers().keySet().stream(),
            replicas.all().stream().map(Replica::group))
        .filter(group -> group != GroupIds.METADATA)
        .filter(group -> group >= call.getFirstGroup() && group <= call.getLastGroup())
        .distinct()
        .forEach(group -> answer.addReplicas(report(group)));
    return answer.build();
  }

  private ReplicaReport report(long group) {
    ReplicaReport.Builder report =
        ReplicaReport.newBuilder().setGroup(group).setRepairBlocked(replicas.health().pause(group));
    Optional<ReplicaHealth.Trouble> trouble = replicas.troubleOf(group);
    trouble.ifPresent(found -> report.setDamage(found.damage().getDetail()));
    trouble.ifPresent(found -> report.setRepairBlocked(found.repairBlocked()));
    replicas.health().lastRepair(group).ifPresent(report::setLastRepair);
    Optional<Replica> open = replicas.get(group).filter(replica -> !replica.isClosed());
    if (open.isEmpty()) {
      return report
          .setClosed(true)
          .setFetchedBytes(replicas.newcomers().getOrDefault(group, 0L))
          .build();
    }
    Replica replica = open.get();
    LogHead head = replica.partitionLog().orElseThrow().head();
    if (head.getPolicy().getCompact()) {
      addCompaction(head, report);
    }
    return report
        .setTerm(replica.term())
        .setLeader(replica.leadership().isReady())
        .setStartOffset(head.getStartOffset())
        .setEndOffset(head.getEndOffset())
        .setStableOffset(BatchRows.stableOffset(head))
        .setCursor(LogReader.cursorAt(head.getEndOffset(), head))
        .setBytes(head.getSums().getBytes())
        .addAllFollowersInSync(replica.leadership().followersInSync())
        .build();
  }

  private void addCompaction(LogHead head, ReplicaReport.Builder report) {
    Cleaning cleaning = head.getCleaning();
    report.setCompaction(
        CompactionStatus.newBuilder()
            .setCleanedOffset(cleaning.getCleanedOffset())
            .setDirtyBytes(CompactionSchedule.dirtyBytes(head))
            .setRunning(CompactionSchedule.isRunning(cleaning))
            .setCompletedTicket(cleaning.getCompletedIndex())
            .setFailure(stalls.failure(report.getGroup())));
    if (CompactionSchedule.isRequested(cleaning) && !CompactionSchedule.isRunning(cleaning)) {
      report
          .setRoundDueSinceMs(cleaning.getDueSinceMs())
          .addAllUnacknowledged(stalls.unacknowledged(report.getGroup()));
    }
  }
}
