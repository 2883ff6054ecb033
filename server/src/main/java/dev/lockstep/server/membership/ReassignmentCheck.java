package dev.lockstep.server.membership;

import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_NODES;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_REPLICA;

import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.PlacementRef;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.StartMove;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Which of the placements that an operator chooses the cluster can reach, and will keep. */
record ReassignmentCheck(
    ClusterMetadata metadata, Predicate<String> isUp, Predicate<String> hasRoom) {
  /** Bounds the look-ahead. Each round is {@link MovePlanner#MAX_MOVES} moves. */
  private static final int MAX_ROUNDS = 64;

  /** Empty if the partition is there, or on its way. */
  Optional<StartMove> moveOf(Partition partition, List<String> names) {
    if (names.isEmpty() || Set.copyOf(names).size() < names.size()) {
      throw invalid("Give a partition's nodes, and each of them once.");
    } else if (names.size() != partition.topic().getReplication()) {
      throw new ApiException(
          REASON_NOT_ENOUGH_NODES,
          "Every partition of topic %s has %s replicas. Change that with `lockstep topic alter --replicas`."
              .formatted(
                  UserText.quote(partition.topic().getName()), partition.topic().getReplication()));
    } else if (partition.members().size() > names.size()) {
      // A move that shrinks waits for the replicas that stay to be read back, and a new one never
      // is.
      throw invalid(
          "The partition still has more replicas than its topic asks for. Wait until those have gone.");
    }
    List<String> target = names.stream().map(name -> memberOn(name, partition)).toList();
    if (partition.isMoving()
        && (partition.placement().getAbandoned()
            || !target.equals(partition.placement().getTargetList()))) {
      throw invalid("The partition is moving elsewhere. Wait for that, or cancel it.");
    }
    return partition.isMoving() || target.equals(partition.members())
        ? Optional.empty()
        : Optional.of(moveTo(target, partition));
  }

  private String memberOn(String name, Partition partition) {
    String member =
        metadata.members().keySet().stream()
            .filter(
                id ->
                    MemberIds.nameOf(id).equals(name) && metadata.standingOf(id) == Standing.ACTIVE)
            .filter(id -> partition.involves(id) || isUp.test(id))
            .findAny()
            .orElseThrow(
                () -> invalid("Node " + name + " is down or leaving, and cannot take a replica."));
    if (!partition.members().contains(member) && !hasRoom.test(member)) {
      throw invalid("The disk of node " + name + " is nearly full, so it cannot take a replica.");
    }
    return member;
  }

  /** Plays the planner's next moves through, with every node up. */
  boolean wouldBeUndone(Collection<StartMove> chosen) {
    Set<Long> groups = chosen.stream().map(this::groupOf).collect(Collectors.toSet());
    ClusterMetadata next = after(chosen, after(movesUnderWay(), metadata));
    if (Collections.max(ClusterMetadata.countReplicas(next.topics().values()).values())
        > metadata.maxReplicasPerNode()) {
      throw invalid("A node would hold more than " + metadata.maxReplicasPerNode() + " replicas.");
    }
    for (int round = 0; round < MAX_ROUNDS; round++) {
      List<StartMove> planned =
          new MovePlanner(next, id -> true, id -> true, partition -> true).plan();
      if (planned.isEmpty()) {
        return false;
      } else if (planned.stream().anyMatch(move -> groups.contains(groupOf(move)))) {
        return true;
      }
      next = after(planned, next);
    }
    return true;
  }

  /** The planner would wait for these, and so seem to have nothing to undo. */
  private List<StartMove> movesUnderWay() {
    return Partition.allOf(metadata).stream()
        .filter(Partition::isMoving)
        .map(
            partition ->
                moveTo(
                    partition.placement().getAbandoned()
                        ? partition.members()
                        : partition.placement().getTargetList(),
                    partition))
        .toList();
  }

  private static StartMove moveTo(List<String> target, Partition partition) {
    return StartMove.newBuilder().setPlacement(partition.reference()).addAllTarget(target).build();
  }

  private long groupOf(StartMove move) {
    return GroupIds.of(
        metadata.topic(move.getPlacement().getTopic(), ""), move.getPlacement().getPartition());
  }

  private static ClusterMetadata after(Collection<StartMove> moves, ClusterMetadata metadata) {
    var changed = new HashMap<String, TopicRecord.Builder>();
    for (StartMove move : moves) {
      PlacementRef which = move.getPlacement();
      changed
          .computeIfAbsent(which.getTopic(), name -> metadata.topic(name, "").toBuilder())
          .setPartitions(
              which.getPartition(),
              Placement.newBuilder()
                  .addAllReplicas(move.getTargetList())
                  .setEpoch(which.getEpoch() + 1));
    }
    var topics = new TreeMap<>(metadata.topics());
    changed.forEach((name, topic) -> topics.put(name, topic.build()));
    return new ClusterMetadata(
        metadata.members(),
        metadata.gone(),
        ImmutableSortedMap.copyOfSorted(topics),
        metadata.lastTopicSerial());
  }

  static ApiException invalid(String why) {
    return new ApiException(REASON_UNKNOWN_REPLICA, why);
  }
}
