package dev.lockstep.server.membership;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.AbandonMove;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.StartMove;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Starts and cancels the moves that an operator chooses, at the controller. The cluster goes on
 * balancing itself, so a placement that it would undo is refused.
 */
public record Reassignments(Cluster cluster) {
  /** Well within the 30 s for which Kafka's clients wait. */
  private static final Duration CANCEL_TIMEOUT = Duration.ofSeconds(10);

  /**
   * The moves are judged together, since one may balance another.
   *
   * @param nodes for each partition, by name and with the preferred leader first
   * @return the refusals
   */
  public CompletableFuture<Map<Position, ApiException>> start(Map<Position, List<String>> nodes) {
    ClusterMetadata metadata = cluster.controller().metadataIfLeading();
    var check =
        new ReassignmentCheck(metadata, cluster.routing()::isUp, cluster.routing()::hasRoom);
    var refusals = new ConcurrentHashMap<Position, ApiException>();
    var moves = new HashMap<Position, StartMove>();
    nodes.forEach(
        (at, names) -> {
          try {
            check.moveOf(partitionAt(at, metadata), names).ifPresent(move -> moves.put(at, move));
          } catch (ApiException refusal) {
            refusals.put(at, refusal);
          }
        });
    if (!moves.isEmpty() && check.wouldBeUndone(moves.values())) {
      var refusal =
          ReassignmentCheck.invalid(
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
    // A deposed controller may have judged by old metadata. Its caller is sent to the next one.
    return Futures.all(started)
        .thenCompose(all -> cluster.routing().current(cluster.metadataCache()))
        .thenApply(stillLeading -> refusals);
  }

  /**
   * Returns whether it has stopped a move in time, so that the replicas stay where they were. Only
   * the partition's leader can tell, so this waits for the move to end.
   */
  public CompletableFuture<Boolean> cancel(Position at) {
    Partition before = partitionAt(at, cluster.controller().metadataIfLeading());
    if (!before.isMoving()) {
      return completedFuture(false);
    }
    var abandon = AbandonMove.newBuilder().setPlacement(before.reference());
    CompletableFuture<Void> abandoned =
        before.placement().getAbandoned()
            ? completedFuture(null)
            : proposeUnlessOutdated(Operation.newBuilder().setAbandonMove(abandon));
    return abandoned
        .thenCompose(
            recorded ->
                cluster.metadataCache().changed().await(() -> !isAbandoned(before), CANCEL_TIMEOUT))
        .thenApply(
            ended -> {
              if (!ended) {
                throw new ApiException(
                    REASON_NODE_UNAVAILABLE,
                    "The cancellation is recorded, but the partition has no leader that can say whether it came in time. Describe the topic later.");
              }
              TopicRecord topic =
                  cluster.metadata().topic(before.topic().getName(), before.topic().getId());
              return new Partition(topic, before.number()).members().equals(before.members());
            });
  }

  private boolean isAbandoned(Partition partition) {
    TopicRecord now = cluster.metadata().topics().get(partition.topic().getName());
    return now != null
        && now.getId().equals(partition.topic().getId())
        && now.getPartitions(partition.number()).getAbandoned();
  }

  /** A command is outdated if a move of its partition has begun, ended or been abandoned since. */
  private CompletableFuture<Void> proposeUnlessOutdated(Operation.Builder operation) {
    return cluster
        .controller()
        .propose(operation)
        .handle(
            (decision, failure) -> {
              if (failure == null
                  || (Futures.cause(failure) instanceof ApiException refusal
                      && refusal.reason() == REASON_INVALID_REQUEST)) {
                return null;
              }
              throw new CompletionException(Futures.cause(failure));
            });
  }

  private static Partition partitionAt(Position at, ClusterMetadata metadata) {
    return new Partition(metadata.topic(at.getTopic(), ""), at.getPartition());
  }
}
