package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.DescribeTransactionResponse;
import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.api.v1.TransactionState;
import dev.lockstep.api.v1.TransactionSummary;
import dev.lockstep.internal.peer.FirstOffsets;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.HolderRow;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.Participant;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.transport.PeerRpc;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Describes transactions, from their coordinator's rows and from their partitions' leaders. */
public final class TransactionReports {
  private static final Duration TIMEOUT = Duration.ofSeconds(3);

  /** So many of the longest names fit beside a full page of partitions. */
  private static final int MAX_BLOCKED_GROUPS = 100;

  private final Cluster cluster;
  private final GroupLister groups;
  private final PeerTransport transport;

  TransactionReports(Cluster cluster, PeerTransport transport, GroupLister groups, Executor pool) {
    this.groups = groups;
    this.cluster = cluster;
    this.transport = transport;

    PeerRpc.Service here =
        call -> CompletableFuture.supplyAsync(() -> firstOffsetsHere(call.getFirstOffsets()), pool);
    transport.rpc().serve(Frame.BodyCase.FIRST_OFFSETS, here);
  }

  /** The time is that of the row's coordinator. */
  public static TransactionSummary summarize(HolderRow row, long timeMs) {
    TransactionSummary.Builder summary =
        TransactionSummary.newBuilder()
            .setTransaction(row.getCurrent())
            .setState(TransactionState.TRANSACTION_STATE_IDLE)
            .setTimeoutMs(row.getTimeoutMs())
            .setPartitions(participantsOf(row).size());
    long sinceMs = row.getUsedMs();
    if (row.hasEnding()) {
      Marker marker = row.getEnding().getMarker();
      summary
          .getTransactionBuilder()
          .setProducerId(marker.getProducerId())
          .setEpoch(marker.getEpoch());
      summary.setState(
          marker.getFate() == Fate.FATE_COMMITTED
              ? TransactionState.TRANSACTION_STATE_COMMITTING
              : TransactionState.TRANSACTION_STATE_ABORTING);
    } else if (row.getParticipantsCount() > 0) {
      summary.setState(TransactionState.TRANSACTION_STATE_OPEN);
      sinceMs = row.getDeadlineMs() - row.getTimeoutMs();
    }
    return summary.setAgeMs(Math.max(0, timeMs - sinceMs)).build();
  }

  /**
   * The ages in milliseconds of those that are open or ending at the coordinators that this node
   * leads.
   */
  public LongSummaryStatistics agesHere() {
    var ages = new LongSummaryStatistics();
    TopicRecord coordinators = cluster.metadata().topics().get(Coordination.TOPIC);
    for (Partition partition :
        coordinators == null ? List.<Partition>of() : Partition.of(coordinators)) {
      cluster
          .routing()
          .ledReplica(partition)
          .ifPresent(
              leader -> {
                for (HolderRow row :
                    Coordinator.of(leader.partitionLog().orElseThrow()).activeHolders()) {
                  ages.accept(summarize(row, leader.proposer().time()).getAgeMs());
                }
              });
    }
    return ages;
  }

  /** Lists the partitions of the topics that are {@code visible}. */
  public CompletableFuture<DescribeTransactionResponse> describe(
      HolderRow row, long timeMs, Predicate<String> visible) {
    TransactionSummary summary = summarize(row, timeMs);
    var order =
        Comparator.comparing(Participant::getTopic).thenComparing(Participant::getPartition);
    Stream<Participant> participants =
        participantsOf(row).stream()
            .filter(each -> isCoordinator(each) || visible.test(each.getTopic()));
    List<Participant> listed = participants.sorted(order).toList();
    var response = DescribeTransactionResponse.newBuilder().setSummary(summary);
    return firstOffsets(summary.getTransaction())
        .thenApply(offsets -> listed.stream().map(each -> describe(each, offsets)).toList())
        .thenApply(partitions -> response.addAllPartitions(partitions).build());
  }

  /** Adds the groups that wait for the transaction, as far as they are {@code visible}. */
  public CompletableFuture<DescribeTransactionResponse> withBlockedGroups(
      DescribeTransactionResponse description, Predicate<String> visible) {
    if (description.getSummary().getPartitions() == 0) {
      return CompletableFuture.completedFuture(description);
    }
    return groups
        .blockedBy(description.getSummary().getTransaction().getTransactionalId())
        .thenApply(
            blocked -> {
              List<String> names =
                  blocked.groups().stream().map(GroupSummary::getName).filter(visible).toList();
              return description.toBuilder()
                  .addAllBlockedGroups(names.subList(0, Math.min(names.size(), MAX_BLOCKED_GROUPS)))
                  .setBlockedGroupsIncomplete(
                      !blocked.complete() || names.size() > MAX_BLOCKED_GROUPS)
                  .build();
            });
  }

  private DescribeTransactionResponse.Partition describe(
      Participant participant, Map<Long, Long> offsets) {
    var description =
        DescribeTransactionResponse.Partition.newBuilder()
            .setTopic(participant.getTopic())
            .setPartition(participant.getPartition());
    Optional.ofNullable(cluster.metadata().topics().get(participant.getTopic()))
        .filter(
            topic -> topic.getId().equals(participant.getTopicId()) && !isCoordinator(participant))
        .map(topic -> offsets.get(GroupIds.of(topic, participant.getPartition())))
        .ifPresent(description::setFirstOffset);
    return description.build();
  }

  /** By Raft group. A node of an earlier release does not know the call. */
  private CompletableFuture<Map<Long, Long>> firstOffsets(Transaction transaction) {
    List<String> members =
        transport.upMembers().stream()
            .filter(member -> member.getLevel() >= CommandLevels.V3)
            .map(MemberIds::of)
            .toList();
    var call = Frame.newBuilder().setFirstOffsets(transaction);
    return transport
        .rpc()
        .askAll(members, call, TIMEOUT, Frame::getFirstOffsetsAnswer)
        .successful()
        .thenApply(
            answers -> {
              var offsets = new HashMap<Long, Long>();
              answers.values().forEach(answer -> offsets.putAll(answer.getByGroupMap()));
              return offsets;
            });
  }

  private Frame.Builder firstOffsetsHere(Transaction transaction) {
    FirstOffsets.Builder offsets = FirstOffsets.newBuilder();
    cluster.forEachLed(
        (partition, replica) ->
            replica
                .partitionLog()
                .flatMap(log -> log.transactions().find(transaction))
                .ifPresent(open -> offsets.putByGroup(partition.id(), open.getFirstOffset())));
    return Frame.newBuilder().setFirstOffsetsAnswer(offsets);
  }

  private static List<Participant> participantsOf(HolderRow row) {
    return row.hasEnding() ? row.getEnding().getParticipantsList() : row.getParticipantsList();
  }

  private static boolean isCoordinator(Participant participant) {
    return participant.getTopic().equals(Coordination.TOPIC);
  }
}
