package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_NO_LEADER;

import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.FetchOffsetsResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.coordinator.ConsumerLag;
import dev.lockstep.server.coordinator.GroupTopics;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.wire.ApiException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Completes the positions that a coordinator takes and gives, from what their partitions know. */
record GroupPositions(MetadataCache metadataCache, ConsumerLag lags) {

  /** Gives each offset a cursor as of now, unless it has one or nothing lies before it. */
  CompletableFuture<CommitOffsetsRequest> withCursors(
      CommitOffsetsRequest request, List<Partition> partitions) {
    if (request.getOffsetsList().stream().noneMatch(each -> lacksCursor(each.getPosition()))) {
      return CompletableFuture.completedFuture(request);
    }
    return lags.survey(partitions).thenApply(report -> withCursors(request, partitions, report));
  }

  private static boolean lacksCursor(Position position) {
    return !position.hasCursor() && position.getOffset() > 0;
  }

  private static CommitOffsetsRequest withCursors(
      CommitOffsetsRequest request, List<Partition> partitions, ClusterReport report) {
    boolean isReset = request.getMemberId().isEmpty();
    CommitOffsetsRequest.Builder complete = request.toBuilder();
    for (int index = 0; index < partitions.size(); index++) {
      Position position = request.getOffsets(index).getPosition();
      if (lacksCursor(position)) {
        Optional<ReplicaReport> log = report.bestInformed(partitions.get(index));
        if (isReset) {
          checkNotBeyondEnd(partitions.get(index), position.getOffset(), log);
        }
        // A group that is reset to the beginning starts afresh, whenever that is.
        Position.Builder stored = complete.getOffsetsBuilder(index).getPositionBuilder();
        log.filter(
                known ->
                    known.hasCursor()
                        && !(isReset && position.getOffset() == known.getStartOffset()))
            .ifPresent(known -> stored.setCursor(known.getCursor()));
      }
    }
    return complete.build();
  }

  /** Once the log had grown past such an offset, the group would skip records silently. */
  private static void checkNotBeyondEnd(
      Partition partition, long offset, Optional<ReplicaReport> report) {
    if (report.filter(log -> offset <= log.getEndOffset()).isPresent()) {
      return;
    }
    ReplicaReport leader =
        report
            .filter(ReplicaReport::getLeader)
            .orElseThrow(
                () ->
                    new ApiException(
                        REASON_NO_LEADER,
                        "Cannot check offset %s: %s has no leader."
                            .formatted(offset, partition.name())));
    throw PageReader.outOfRange(partition, offset, leader.getStartOffset(), leader.getEndOffset());
  }

  /** Older metadata may lack a topic, and without its offset a reader would start over. */
  CompletableFuture<FetchOffsetsResponse> of(Coordinator.GroupState group) {
    var known = new GroupTopics(group, metadataCache.current());
    return known.areAllKnown()
        ? of(known)
        : metadataCache
            .catchUp()
            .thenCompose(caughtUp -> of(new GroupTopics(group, metadataCache.current())));
  }

  private CompletableFuture<FetchOffsetsResponse> of(GroupTopics topics) {
    var offsets = new LinkedHashMap<Position, FetchOffsetsResponse.Offset.Builder>();
    for (OffsetRow row : topics.group().offsets()) {
      if (ConsumerLag.isLive(row.getPosition(), topics.metadata())) {
        FetchOffsetsResponse.Offset.Builder offset =
            entry(offsets, row.getPosition().toBuilder().clearOffset().clearCursor());
        if (row.getProducerId() == 0) {
          offset.setPosition(row.getPosition());
        } else {
          offset.setPending(true);
        }
      }
    }
    List<Partition> added = topics.addedWithoutOffset();
    return added.isEmpty()
        ? CompletableFuture.completedFuture(answer(offsets))
        : lags.survey(added)
            .thenApply(
                report -> {
                  added.forEach(
                      partition ->
                          addStart(
                              offsets,
                              partition,
                              topics.haveExpiredIn(partition.topic())
                                  ? Optional.of(0L)
                                  : report
                                      .bestInformed(partition)
                                      .map(ReplicaReport::getStartOffset)));
                  return answer(offsets);
                });
  }

  /**
   * With an offset, so that no member takes it for a partition where it may choose. In place of an
   * expired offset it is 0, so that the read fails as it would have from that one.
   */
  private static void addStart(
      Map<Position, FetchOffsetsResponse.Offset.Builder> offsets,
      Partition partition,
      Optional<Long> start) {
    Position.Builder position =
        Position.newBuilder()
            .setTopic(partition.topic().getName())
            .setTopicId(partition.topic().getId())
            .setPartition(partition.number());
    FetchOffsetsResponse.Offset.Builder offset = entry(offsets, position).setFromStart(true);
    start.ifPresentOrElse(
        known -> offset.setPosition(position.setOffset(known)), () -> offset.setPending(true));
  }

  private static FetchOffsetsResponse.Offset.Builder entry(
      Map<Position, FetchOffsetsResponse.Offset.Builder> offsets, Position.Builder partition) {
    return offsets.computeIfAbsent(
        partition.build(), FetchOffsetsResponse.Offset.newBuilder()::setPosition);
  }

  private static FetchOffsetsResponse answer(
      Map<Position, FetchOffsetsResponse.Offset.Builder> offsets) {
    FetchOffsetsResponse.Builder response = FetchOffsetsResponse.newBuilder();
    offsets.values().forEach(response::addOffsets);
    return response.build();
  }
}
