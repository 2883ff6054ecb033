package dev.lockstep.server.membership;

import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Comparators;
import dev.lockstep.api.v1.CancelMoveResponse.Result;
import dev.lockstep.api.v1.MoveCause;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.AbandonMove;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.Unpin;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.MoveCauses;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;

/** Starts and cancels moves for an operator, at the controller, in either protocol. */
public final class Reassignments {
  /** Well within the 30 s for which clients wait. */
  private static final Duration MAX_CANCEL_WAIT = Duration.ofSeconds(10);

  /** Otherwise the balancer would start the cancelled move again, or one just like it. */
  private static final Duration PAUSE_AFTER_CANCEL = Duration.ofHours(1);

  private final Cluster cluster;
  private final UsageSurvey survey;
  private final MoveControls controls;

  Reassignments(Cluster cluster, UsageSurvey survey, MoveControls controls) {
    this.cluster = cluster;
    this.survey = survey;
    this.controls = controls;
  }

  /**
   * Each partition is pinned once it has arrived.
   *
   * @param nodes for each partition, by name and with the preferred leader first
   * @return the refusals
   */
  public CompletableFuture<Map<Position, ApiException>> start(
      Map<Position, List<String>> nodes, boolean ignoreRacks) {
    var unused = cluster.controller().metadataIfLeading();
    CompletableFuture<Usage> sizes =
        nodes.isEmpty() ? completedFuture(Usage.UNKNOWN) : survey.ofAll();
    return sizes.thenCompose(
        usage ->
            currentMetadata().thenCompose(metadata -> start(nodes, ignoreRacks, metadata, usage)));
  }

  private CompletableFuture<Map<Position, ApiException>> start(
      Map<Position, List<String>> nodes,
      boolean ignoreRacks,
      ClusterMetadata metadata,
      Usage usage) {
    var check =
        new ReassignmentCheck(metadata, usage, cluster.routing()::isUp, cluster.routing()::hasRoom);
    var refusals = new ConcurrentHashMap<Position, ApiException>();
    var started = new ArrayList<CompletableFuture<?>>();
    nodes.forEach(
        (at, names) ->
            started.add(
                Futures.attempt(
                        () ->
                            check
                                .commandFor(partitionAt(at, metadata), names, ignoreRacks)
                                .map(this::propose)
                                .orElse(completedFuture(null)))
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

  /** Of one partition, or else of all. */
  public CompletableFuture<Void> unpin(String topic, OptionalInt partition) {
    Unpin.Builder unpin = Unpin.newBuilder().setTopic(topic);
    return currentMetadata()
        .thenCompose(
            metadata -> {
              partition.ifPresent(
                  number ->
                      unpin.setPartition(
                          new Partition(metadata.topic(topic, ""), number).number()));
              return propose(Operation.newBuilder().setUnpin(unpin));
            });
  }

  /**
   * Only the partition's leader can tell whether it comes in time, so this waits for its report.
   *
   * @param maxWaitMs 0 for as long as is allowed
   */
  public CompletableFuture<Result> cancel(Position at, int maxWaitMs) {
    Duration wait =
        maxWaitMs > 0
            ? Comparators.min(Duration.ofMillis(maxWaitMs), MAX_CANCEL_WAIT)
            : MAX_CANCEL_WAIT;
    return currentMetadata()
        .thenCompose(
            metadata -> {
              Partition partition = partitionAt(at, metadata);
              return partition.isMoving()
                  ? cancel(partition, MoveCauses.of(partition, metadata), wait)
                  : completedFuture(Result.RESULT_NOT_MOVING);
            });
  }

  private CompletableFuture<Result> cancel(Partition moving, MoveCause cause, Duration wait) {
    if (!MoveCauses.isOptional(cause)) {
      throw new ApiException(REASON_INVALID_REQUEST, whyItGoesOn(moving, cause));
    }
    CompletableFuture<Void> paused =
        cause == MoveCause.MOVE_CAUSE_BALANCE
            ? controls.pauseBalancingForAtLeast(PAUSE_AFTER_CANCEL)
            : completedFuture(null);
    return paused
        .thenCompose(recorded -> abandon(moving))
        .thenCompose(
            recorded -> cluster.metadataCache().changed().await(() -> !isAbandoned(moving), wait))
        .thenApply(
            ended -> {
              if (!ended) {
                throw unconfirmed(moving);
              }
              return resultOf(moving);
            });
  }

  private ApiException unconfirmed(Partition moving) {
    String why =
        cluster.routing().leaderOf(moving).isEmpty()
            ? "the partition has no leader that can say"
            : "the partition's leader has yet to say";
    return new ApiException(
            REASON_NODE_UNAVAILABLE,
            "The cancellation is recorded, but %s whether it came in time. Describe the topic later."
                .formatted(why))
        .withOutcome(OUTCOME_UNKNOWN);
  }

  private static String whyItGoesOn(Partition moving, MoveCause cause) {
    String why =
        switch (cause) {
          case MOVE_CAUSE_DECOMMISSION ->
              "it empties a node that is being decommissioned. Use `lockstep cluster decommission NODE --cancel` first.";
          case MOVE_CAUSE_SURPLUS ->
              "it removes a replica that the topic does not ask for. Use `lockstep topic alter --replicas` to keep that.";
          default ->
              "it gives the partition a replica that it lacks. Use `lockstep cluster throttle` to slow it down.";
        };
    return "The move of " + moving.name() + " cannot be cancelled: " + why;
  }

  /** A command is outdated if a move of its partition has begun, ended or been abandoned since. */
  private CompletableFuture<Void> abandon(Partition moving) {
    if (moving.placement().getAbandoned()) {
      return completedFuture(null);
    }
    var abandon = AbandonMove.newBuilder().setPlacement(moving.reference()).setCancelled(true);
    return propose(Operation.newBuilder().setAbandonMove(abandon))
        .exceptionally(
            failure -> {
              if (Futures.cause(failure) instanceof ApiException refusal
                  && refusal.reason() == REASON_INVALID_REQUEST) {
                return null;
              }
              throw new CompletionException(Futures.cause(failure));
            });
  }

  private boolean isAbandoned(Partition partition) {
    TopicRecord now = cluster.metadata().topics().get(partition.topic().getName());
    return now != null
        && now.getId().equals(partition.topic().getId())
        && now.getPartitions(partition.number()).getAbandoned();
  }

  private Result resultOf(Partition before) {
    Placement now =
        cluster
            .metadata()
            .topic(before.topic().getName(), before.topic().getId())
            .getPartitions(before.number());
    boolean goesOn =
        now.getTargetList().equals(before.placement().getTargetList())
            && now.getRequested() == before.placement().getRequested();
    return !goesOn && now.getReplicasList().equals(before.members())
        ? Result.RESULT_CANCELLED
        : Result.RESULT_TOO_LATE;
  }

  /** A deposed controller would judge by old metadata. Its caller is sent to the next one. */
  private CompletableFuture<ClusterMetadata> currentMetadata() {
    return cluster
        .routing()
        .current(cluster.metadataCache())
        .thenApply(leading -> cluster.metadata());
  }

  private CompletableFuture<Void> propose(Operation.Builder operation) {
    return cluster.controller().propose(operation).thenAccept(decision -> {});
  }

  private static Partition partitionAt(Position at, ClusterMetadata metadata) {
    return new Partition(metadata.topic(at.getTopic(), ""), at.getPartition());
  }
}
