package dev.lockstep.client.admin;

import com.google.common.base.Enums;
import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.api.v1.CompactionStatus;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.DescribeTopicResponse;
import dev.lockstep.api.v1.EvictNodeResponse;
import dev.lockstep.api.v1.Move;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.RecoverResponse;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.api.v1.VerifyResponse;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** Copies the admin service's answers into the client's own types. */
final class AdminResponses {
  private AdminResponses() {}

  static Topic topic(dev.lockstep.api.v1.Topic topic) {
    return new Topic(
        topic.getName(),
        topic.getId(),
        topic.getPartitions(),
        topic.getReplicas(),
        ImmutableSortedMap.copyOf(topic.getSettingsMap()));
  }

  static TopicStatus topicStatus(DescribeTopicResponse answer) {
    return new TopicStatus(
        topic(answer.getTopic()),
        answer.getPartitionsList().stream().map(AdminResponses::partition).toList());
  }

  static ClusterStatus clusterStatus(DescribeClusterResponse answer) {
    return new ClusterStatus(
        answer.getClusterId(),
        unlessEmpty(answer.getController()),
        answer.getNodesList().stream().map(AdminResponses::node).toList(),
        answer.getTopics(),
        answer.getPartitions(),
        answer.getLeaderlessPartitions(),
        answer.getUnderReplicatedPartitions(),
        answer.getHeldPartitions(),
        answer.getDamagedPartitions(),
        answer.getTroubledList().stream()
            .map(
                one ->
                    new ClusterStatus.TroubledPartition(one.getTopic(), partition(one.getStatus())))
            .toList(),
        answer.getMovesList().stream().map(AdminResponses::move).toList(),
        answer.getAtRiskPartitions());
  }

  static ClusterStatus.Move move(Move move) {
    return new ClusterStatus.Move(
        new TopicPartition(move.getTopic(), move.getPartition()),
        List.copyOf(move.getFromList()),
        List.copyOf(move.getToList()),
        move.getCopiedBytes(),
        move.getTotalBytes(),
        Enums.getIfPresent(
                ClusterStatus.MoveCause.class, move.getCause().name().replace("MOVE_CAUSE_", ""))
            .or(ClusterStatus.MoveCause.UNKNOWN),
        move.getBytesPerSecond(),
        move.hasTimeLeftMs()
            ? Optional.of(Duration.ofMillis(move.getTimeLeftMs()))
            : Optional.empty(),
        unlessEmpty(move.getBlocked()),
        move.getStopping());
  }

  static Eviction eviction(EvictNodeResponse answer) {
    return new Eviction(answer.getReplaced(), answer.getReduced(), answer.getUnchanged());
  }

  static RecoveryPlan recoveryPlan(RecoverResponse answer) {
    return new RecoveryPlan(
        answer.getPlanId(),
        List.copyOf(answer.getLostNodesList()),
        answer.getMetadata(),
        answer.getPartitionsList().stream()
            .map(
                one ->
                    new RecoveryPlan.Partition(
                        new TopicPartition(one.getTopic(), one.getPartition()),
                        unlessEmpty(one.getSurvivor()),
                        one.getEndOffset()))
            .toList());
  }

  static List<ReplicaCheck> checks(VerifyResponse answer) {
    return answer.getReplicasList().stream().map(AdminResponses::check).toList();
  }

  private static ReplicaCheck check(dev.lockstep.api.v1.ReplicaCheck check) {
    String finding = check.getFinding().name().replace("FINDING_", "");
    return new ReplicaCheck(
        check.getNode(),
        Enums.getIfPresent(ReplicaCheck.Finding.class, finding).or(ReplicaCheck.Finding.UNCHECKED),
        check.getDetail(),
        optional(check.hasFirstOffset(), check.getFirstOffset()),
        optional(check.hasLastOffset(), check.getLastOffset()),
        repair(check.hasLastRepair(), check.getLastRepair()));
  }

  private static TopicStatus.Partition partition(PartitionStatus status) {
    return new TopicStatus.Partition(
        status.getPartition(),
        unlessEmpty(status.getLeader()),
        status.getPreferredLeader(),
        status.getTerm(),
        optional(status.hasStartOffset(), status.getStartOffset()),
        optional(status.hasEndOffset(), status.getEndOffset()),
        status.getFailuresTolerated(),
        status.getReplicasList().stream().map(AdminResponses::replica).toList(),
        status.getBytes(),
        compaction(status.getCompaction()),
        status.getPinned());
  }

  private static TopicStatus.Compaction compaction(CompactionStatus status) {
    return new TopicStatus.Compaction(
        List.copyOf(status.getBlockedByList()),
        status.hasBlockedSinceMs()
            ? Optional.of(Instant.ofEpochMilli(status.getBlockedSinceMs()))
            : Optional.empty(),
        status.getBytesHeld(),
        status.getCleanedOffset(),
        status.getDirtyBytes(),
        status.getRunning(),
        status.getCompletedTicket(),
        unlessEmpty(status.getFailure()));
  }

  private static TopicStatus.Replica replica(ReplicaStatus status) {
    return new TopicStatus.Replica(
        status.getNode(),
        optional(status.hasEndOffset(), status.getEndOffset()),
        optional(status.hasLag(), status.getLag()),
        status.getInSync(),
        unlessEmpty(status.getDamage()),
        unlessEmpty(status.getRepairBlocked()),
        repair(status.hasLastRepair(), status.getLastRepair()));
  }

  private static Optional<Repair> repair(boolean present, dev.lockstep.api.v1.Repair repair) {
    return present
        ? Optional.of(new Repair(repair.getDamage(), Instant.ofEpochMilli(repair.getMendedAtMs())))
        : Optional.empty();
  }

  private static ClusterStatus.Node node(NodeStatus status) {
    return new ClusterStatus.Node(
        status.getName(),
        status.getIncarnation(),
        status.getAddress(),
        status.getPeerAddress(),
        status.getUp(),
        status.getReplicas(),
        status.getLeaders(),
        unlessEmpty(status.getRack()),
        Enums.getIfPresent(
                ClusterStatus.Standing.class,
                status.getStanding().name().replace("NODE_STANDING_", ""))
            .or(ClusterStatus.Standing.ACTIVE),
        status.getVersion(),
        optional(status.hasDiskUsedBytes(), status.getDiskUsedBytes()),
        optional(status.hasDiskFreeBytes(), status.getDiskFreeBytes()),
        status.hasRefillingReplicas()
            ? OptionalInt.of(status.getRefillingReplicas())
            : OptionalInt.empty());
  }

  static Optional<String> unlessEmpty(String text) {
    return text.isEmpty() ? Optional.empty() : Optional.of(text);
  }

  static OptionalLong optional(boolean present, long value) {
    return present ? OptionalLong.of(value) : OptionalLong.empty();
  }
}
