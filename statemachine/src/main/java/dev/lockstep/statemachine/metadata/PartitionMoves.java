package dev.lockstep.statemachine.metadata;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.AbandonMove;
import dev.lockstep.internal.state.EndMove;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.PlacementOrBuilder;
import dev.lockstep.internal.state.PlacementRef;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.StartMove;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * The metadata transitions of a replica move (a reassignment). It starts with a target, may be
 * abandoned, and ends only when the Raft group reports its committed voters. Each method returns
 * the changed topic.
 */
final class PartitionMoves {
  private PartitionMoves() {}

  static TopicRecord.Builder start(
      Map<String, TopicRecord> topics, Map<String, Member> members, StartMove move) {
    return change(
        topics,
        move.getPlacement(),
        /* moving= */ false,
        placement -> {
          for (String id : move.getTargetList()) {
            Member member = members.get(id);
            if (!placement.getReplicasList().contains(id)
                && (member == null || member.getStanding() != Standing.ACTIVE)) {
              throw outdated();
            }
          }
          placement.addAllTarget(move.getTargetList()).setEpoch(placement.getEpoch() + 1);
        });
  }

  static TopicRecord.Builder abandon(Map<String, TopicRecord> topics, AbandonMove move) {
    return change(topics, move.getPlacement(), /* moving= */ true, PartitionMoves::abandon);
  }

  static TopicRecord.Builder end(Map<String, TopicRecord> topics, EndMove move, int level) {
    return change(
        topics,
        move.getPlacement(),
        /* moving= */ true,
        placement -> {
          // A move that was stopped in time must not change the preferred leader either.
          boolean undone =
              level >= CommandLevels.V3
                  && placement.getAbandoned()
                  && Set.copyOf(move.getVotersList())
                      .equals(Set.copyOf(placement.getReplicasList()));
          var ordered =
              new LinkedHashSet<>(undone ? placement.getReplicasList() : placement.getTargetList());
          ordered.addAll(placement.getReplicasList());
          ordered.addAll(move.getVotersList());
          ordered.retainAll(move.getVotersList());
          placement.clearReplicas().addAllReplicas(ordered).clearTarget().clearAbandoned();
        });
  }

  /** An unclean recovery bypasses the metadata, so each such Raft group must report its voters. */
  static TopicRecord.Builder abandonAllWith(List<String> lost, TopicRecord topic) {
    TopicRecord.Builder changed = topic.toBuilder();
    for (Placement.Builder placement : changed.getPartitionsBuilderList()) {
      if (lost.stream().anyMatch(member -> involves(placement, member))) {
        if (placement.getTargetCount() == 0) {
          placement.addAllTarget(placement.getReplicasList());
        }
        abandon(placement);
      }
    }
    return changed;
  }

  static boolean involve(Collection<TopicRecord> topics, String member) {
    return topics.stream()
        .flatMap(topic -> topic.getPartitionsList().stream())
        .anyMatch(placement -> involves(placement, member));
  }

  private static boolean involves(PlacementOrBuilder placement, String member) {
    return placement.getReplicasList().contains(member)
        || placement.getTargetList().contains(member);
  }

  private static void abandon(Placement.Builder placement) {
    placement.setAbandoned(true).setEpoch(placement.getEpoch() + 1);
  }

  private static TopicRecord.Builder change(
      Map<String, TopicRecord> topics,
      PlacementRef which,
      boolean moving,
      Consumer<Placement.Builder> change) {
    TopicRecord topic = ClusterMetadata.find(topics, which.getTopic(), which.getTopicId());
    // After a recovery of the metadata, a command may name a partition whose addition was lost.
    if (which.getPartition() >= topic.getPartitionsCount()) {
      throw outdated();
    }
    Placement.Builder placement = topic.getPartitions(which.getPartition()).toBuilder();
    if (placement.getEpoch() != which.getEpoch() || (placement.getTargetCount() > 0) != moving) {
      throw outdated();
    }
    change.accept(placement);
    return topic.toBuilder().setPartitions(which.getPartition(), placement);
  }

  private static ApiException outdated() {
    return new ApiException(
        Reason.REASON_INVALID_REQUEST, "The move was planned on older metadata.");
  }
}
