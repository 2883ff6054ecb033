package dev.lockstep.statemachine.metadata;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.AbandonMove;
import dev.lockstep.internal.state.ChangeMoveSettings;
import dev.lockstep.internal.state.EndMove;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.MoveSettings;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.PlacementOrBuilder;
import dev.lockstep.internal.state.PlacementRef;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.StartMove;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.Unpin;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * The metadata transitions of a replica move (a reassignment). It starts with a target, may be
 * abandoned, and ends only when the Raft group reports its committed voters. Each method returns
 * what it has changed.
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
          placement.setRequested(move.getRequested());
        });
  }

  static TopicRecord.Builder abandon(Map<String, TopicRecord> topics, AbandonMove move) {
    return change(
        topics,
        move.getPlacement(),
        /* moving= */ true,
        placement -> abandon(placement, move.getCancelled()));
  }

  static TopicRecord.Builder end(
      Map<String, TopicRecord> topics, EndMove move, int level, long wallTimeMs) {
    return change(
        topics,
        move.getPlacement(),
        /* moving= */ true,
        placement -> {
          if (placement.getCancelled() && isHalfway(placement, Set.copyOf(move.getVotersList()))) {
            // Ending here would leave a surplus, of which the old replicas might be the ones to go.
            placement.clearAbandoned().clearCancelled().setEpoch(placement.getEpoch() + 1);
          } else {
            settle(placement, move.getVotersList(), level, wallTimeMs);
          }
        });
  }

  /** Whether the new replicas vote already, and those that they replace still do. */
  private static boolean isHalfway(Placement.Builder placement, Set<String> voters) {
    return voters.containsAll(placement.getReplicasList())
        && voters.containsAll(placement.getTargetList())
        && voters.size() > Math.max(placement.getReplicasCount(), placement.getTargetCount());
  }

  private static void settle(
      Placement.Builder placement, List<String> voters, int level, long wallTimeMs) {
    // A move that was stopped in time must not change the preferred leader either.
    boolean undone =
        level >= CommandLevels.V3
            && placement.getAbandoned()
            && Set.copyOf(voters).equals(Set.copyOf(placement.getReplicasList()));
    boolean arrived = !undone && Set.copyOf(voters).equals(Set.copyOf(placement.getTargetList()));
    if (arrived && placement.getRequested()) {
      placement.setPinned(true);
    }
    if (level >= CommandLevels.V3) {
      placement.setMovedAtMs(wallTimeMs);
    }
    var ordered =
        new LinkedHashSet<>(undone ? placement.getReplicasList() : placement.getTargetList());
    ordered.addAll(placement.getReplicasList());
    ordered.addAll(voters);
    ordered.retainAll(voters);
    placement.clearReplicas().addAllReplicas(ordered).clearTarget();
    placement.clearAbandoned().clearCancelled().clearRequested();
  }

  /** A move under way becomes the operator's, and pins the partition when it arrives. */
  static TopicRecord.Builder pin(Map<String, TopicRecord> topics, PlacementRef which) {
    return change(
        topics,
        which,
        placement -> {
          if (placement.getTargetCount() > 0) {
            placement.setRequested(true);
          } else {
            // The new epoch refuses a move that the balancer has planned already.
            placement.setPinned(true).setEpoch(placement.getEpoch() + 1);
          }
        });
  }

  static TopicRecord.Builder unpin(Map<String, TopicRecord> topics, Unpin unpin) {
    TopicRecord.Builder topic = ClusterMetadata.find(topics, unpin.getTopic(), "").toBuilder();
    for (int number = 0; number < topic.getPartitionsCount(); number++) {
      if (!unpin.hasPartition() || unpin.getPartition() == number) {
        if (topic.getPartitions(number).getRequested()) {
          throw new ApiException(
              Reason.REASON_INVALID_REQUEST,
              "Partition %s of %s is on its way to the nodes that it is to be pinned to. Wait for that move, or cancel it."
                  .formatted(number, UserText.quote(topic.getName())));
        }
        topic.getPartitionsBuilder(number).clearPinned();
      }
    }
    return topic;
  }

  static MoveSettings changed(MoveSettings settings, ChangeMoveSettings change, long wallTimeMs) {
    MoveSettings.Builder changed = settings.toBuilder();
    if (change.hasThrottleBytesPerSecond()) {
      changed.setThrottleBytesPerSecond(change.getThrottleBytesPerSecond());
    }
    if (change.hasPauseBalancingMs()) {
      long pauseMs = change.getPauseBalancingMs();
      changed.setBalancingPausedUntilMs(pauseMs == 0 ? 0 : wallTimeMs + pauseMs);
    }
    return changed.build();
  }

  /** An unclean recovery bypasses the metadata, so each such Raft group must report its voters. */
  static TopicRecord.Builder abandonAllWith(List<String> lost, TopicRecord topic) {
    TopicRecord.Builder changed = topic.toBuilder();
    for (Placement.Builder placement : changed.getPartitionsBuilderList()) {
      if (lost.stream().anyMatch(member -> involves(placement, member))) {
        if (placement.getTargetCount() == 0) {
          placement.addAllTarget(placement.getReplicasList());
        }
        abandon(placement, /* cancelled= */ false);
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

  private static void abandon(Placement.Builder placement, boolean cancelled) {
    placement.setAbandoned(true).setCancelled(cancelled).setEpoch(placement.getEpoch() + 1);
  }

  private static TopicRecord.Builder change(
      Map<String, TopicRecord> topics,
      PlacementRef which,
      boolean moving,
      Consumer<Placement.Builder> change) {
    return change(
        topics,
        which,
        placement -> {
          if ((placement.getTargetCount() > 0) != moving) {
            throw outdated();
          }
          change.accept(placement);
        });
  }

  private static TopicRecord.Builder change(
      Map<String, TopicRecord> topics, PlacementRef which, Consumer<Placement.Builder> change) {
    TopicRecord topic = ClusterMetadata.find(topics, which.getTopic(), which.getTopicId());
    // After a recovery of the metadata, a command may name a partition whose addition was lost.
    if (which.getPartition() >= topic.getPartitionsCount()) {
      throw outdated();
    }
    Placement.Builder placement = topic.getPartitions(which.getPartition()).toBuilder();
    if (placement.getEpoch() != which.getEpoch()) {
      throw outdated();
    }
    change.accept(placement);
    return topic.toBuilder().setPartitions(which.getPartition(), placement);
  }

  private static ApiException outdated() {
    return new ApiException(
        Reason.REASON_INVALID_REQUEST, "The partition's placement has just changed. Try again.");
  }
}
