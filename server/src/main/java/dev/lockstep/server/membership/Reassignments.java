package dev.lockstep.server.membership;

import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_NODES;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_REPLICA;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.AbandonMove;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.PlacementRef;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.StartMove;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/**
 * Starts and cancels the moves that an operator chooses, at the controller. The cluster goes on
 * balancing itself, so a placement that it would undo is refused.
 */
public record Reassignments(Cluster cluster) {
  /** Bounds the look-ahead. Each round is {@link MovePlanner#MAX_MOVES} moves. */
  private static final int MAX_ROUNDS = 64;

  /**
   * The moves are judged together, since one may balance another.
   *
   * @param nodes for each partition, by name and with the preferred leader first
   * @return the refusals
   */
  public CompletableFuture<Map<Position, ApiException>> start(Map<Position, List<String>> nodes) {
    ClusterMetadata metadata = cluster.controller().metadataIfLeading();
    var refusals = new ConcurrentHashMap<Position, ApiException>();
    var moves = new HashMap<Position, StartMove>();
    nodes.forEach(
        (at, names) -> {
          try {
            moveOf(partitionAt(at, metadata), names, metadata)
                .ifPresent(move -> moves.put(at, move));
          } catch (ApiException refusal) {
            refusals.put(at, refusal);
          }
        });
    if (!moves.isEmpty() && wouldBeUndone(moves.values(), metadata)) {
      var refusal =
          invalid(
              "The cluster would undo this reassignment: it keeps the nodes' numbers of replicas even, and a partition's replicas in different racks. Choose placements that do too. To empty a node, use `lockstep cluster decommission`.");
      moves.keySet().forEach(at -> refusals.put(at, refusal));
      moves.clear();
    }
    var started = new ArrayList<CompletableFuture<?>>();
    moves.forEach(
        (at, move) ->
            started.add(
                cluster
                    .controller()
                    .propose(Operation.newBuilder().setStartMove(move))
                    .exceptionally(
                        failure -> {
                          if (!(Futures.cause(failure) instanceof ApiException refusal)) {
                            throw new CompletionException(failure);
                          }
                          refusals.put(at, refusal);
                          return null;
                        })));
    return Futures.all(started).thenApply(all -> refusals);
  }

  /** Returns whether the partition was moving. */
  public CompletableFuture<Boolean> cancel(Position at) {
    Partition partition = partitionAt(at, cluster.controller().metadataIfLeading());
    if (!partition.isMoving() || partition.placement().getAbandoned()) {
      return completedFuture(partition.isMoving());
    }
    var abandon = AbandonMove.newBuilder().setPlacement(partition.reference());
    return cluster
        .controller()
        .propose(Operation.newBuilder().setAbandonMove(abandon))
        .thenApply(done -> true);
  }

  private static Partition partitionAt(Position at, ClusterMetadata metadata) {
    return new Partition(metadata.topic(at.getTopic(), ""), at.getPartition());
  }

  /** Empty if the partition is there, or on its way. */
  private Optional<StartMove> moveOf(
      Partition partition, List<String> names, ClusterMetadata metadata) {
    if (names.isEmpty() || Set.copyOf(names).size() < names.size()) {
      throw invalid("Give a partition's nodes, and each of them once.");
    } else if (names.size() != partition.topic().getReplication()) {
      throw new ApiException(
          REASON_NOT_ENOUGH_NODES,
          "Every partition of topic %s has %s replicas. Change that with `lockstep topic alter --replicas`."
              .formatted(
                  UserText.quote(partition.topic().getName()), partition.topic().getReplication()));
    }
    List<String> target = names.stream().map(name -> memberOn(name, partition, metadata)).toList();
    if (partition.isMoving()
        && (partition.placement().getAbandoned()
            || !target.equals(partition.placement().getTargetList()))) {
      throw invalid("The partition is moving elsewhere. Wait for that, or cancel it.");
    }
    return partition.isMoving() || target.equals(partition.members())
        ? Optional.empty()
        : Optional.of(
            StartMove.newBuilder()
                .setPlacement(partition.reference())
                .addAllTarget(target)
                .build());
  }

  private String memberOn(String name, Partition partition, ClusterMetadata metadata) {
    return metadata.members().keySet().stream()
        .filter(
            id -> MemberIds.nameOf(id).equals(name) && metadata.standingOf(id) == Standing.ACTIVE)
        .filter(id -> partition.involves(id) || cluster.routing().isUp(id))
        .findAny()
        .orElseThrow(
            () -> invalid("Node " + name + " is down or leaving, and cannot take a replica."));
  }

  /** Plays the planner's next moves through, with every node up. */
  private static boolean wouldBeUndone(Collection<StartMove> chosen, ClusterMetadata metadata) {
    Set<Long> groups =
        chosen.stream().map(move -> groupOf(move, metadata)).collect(Collectors.toSet());
    ClusterMetadata next = after(chosen, metadata);
    if (Collections.max(ClusterMetadata.countReplicas(next.topics().values()).values())
        > Limits.MAX_REPLICAS_PER_NODE) {
      throw invalid("A node would hold more than " + Limits.MAX_REPLICAS_PER_NODE + " replicas.");
    }
    for (int round = 0; round < MAX_ROUNDS; round++) {
      List<StartMove> planned =
          new MovePlanner(next, id -> true, id -> true, partition -> true).plan();
      if (planned.isEmpty()) {
        return false;
      } else if (planned.stream().anyMatch(move -> groups.contains(groupOf(move, metadata)))) {
        return true;
      }
      next = after(planned, next);
    }
    return true;
  }

  private static long groupOf(StartMove move, ClusterMetadata metadata) {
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

  private static ApiException invalid(String why) {
    return new ApiException(REASON_UNKNOWN_REPLICA, why);
  }
}
