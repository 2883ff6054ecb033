package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Maps;
import com.google.protobuf.Message;
import dev.lockstep.api.v1.CancelMoveRequest;
import dev.lockstep.api.v1.CancelMoveResponse;
import dev.lockstep.api.v1.ListMovesRequest;
import dev.lockstep.api.v1.ListMovesResponse;
import dev.lockstep.api.v1.MovePartitionRequest;
import dev.lockstep.api.v1.MovePartitionResponse;
import dev.lockstep.api.v1.PauseBalancingRequest;
import dev.lockstep.api.v1.PauseBalancingResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.SetMoveThrottleRequest;
import dev.lockstep.api.v1.SetMoveThrottleResponse;
import dev.lockstep.api.v1.UnpinPartitionsRequest;
import dev.lockstep.api.v1.UnpinPartitionsResponse;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.membership.MembershipService;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Where replicas are, and an operator's control over their moves. */
public record PlacementApi(
    Dispatcher calls, Router router, Cluster cluster, MembershipService membership) {
  /** Nodes are given by name, with the preferred leader first. */
  public record Moving(Position partition, List<String> from, List<String> to) {}

  /** The bytes of batches in each of this node's replicas. */
  public CompletableFuture<Map<Position, Long>> localSizes(Session session) {
    return calls.read(
        session,
        Permission.onCluster(RIGHT_READ),
        () -> {
          Map<Long, ReplicaReport> reports =
              Maps.uniqueIndex(cluster.reports().own().getReplicasList(), ReplicaReport::getGroup);
          var sizes = new LinkedHashMap<Position, Long>();
          usersPartitions(cluster.metadata())
              .forEach(
                  partition -> {
                    ReplicaReport report = reports.get(partition.id());
                    if (report != null && !report.getClosed()) {
                      sizes.put(positionOf(partition), report.getBytes());
                    }
                  });
          return completedFuture(sizes);
        });
  }

  /** Also those that the cluster has begun itself. */
  public CompletableFuture<List<Moving>> moves(Session session) {
    return calls.read(
        session,
        Permission.onCluster(RIGHT_READ),
        () ->
            cluster
                .metadataCache()
                .asCurrentAsPossible()
                .thenApply(
                    metadata ->
                        usersPartitions(metadata)
                            .filter(Partition::isMoving)
                            .map(
                                partition ->
                                    new Moving(
                                        positionOf(partition),
                                        namesOf(partition.members()),
                                        namesOf(partition.placement().getTargetList())))
                            .toList()));
  }

  /** With their progress. */
  public CompletableFuture<ListMovesResponse> listMoves(Session session, ListMovesRequest request) {
    return calls.read(
        session,
        Permission.onCluster(RIGHT_READ),
        () ->
            cluster
                .metadataCache()
                .asCurrentAsPossible()
                .thenCompose(metadata -> listMoves(request, metadata)));
  }

  private CompletableFuture<ListMovesResponse> listMoves(
      ListMovesRequest request, ClusterMetadata metadata) {
    List<Partition> partitions;
    if (request.hasPartition()) {
      partitions =
          List.of(new Partition(metadata.topic(request.getTopic(), ""), request.getPartition()));
    } else if (request.getTopic().isEmpty()) {
      partitions = Partition.allOf(metadata);
    } else {
      partitions = Partition.of(metadata.topic(request.getTopic(), ""));
    }
    ListMovesResponse.Builder response =
        ListMovesResponse.newBuilder()
            .setTotalMoves((int) partitions.stream().filter(Partition::isMoving).count())
            .setThrottleBytesPerSecond(membership.moveControls().throttle());
    pausedUntilMs().ifPresent(response::setBalancingPausedUntilMs);
    return membership
        .moveReporter()
        .describe(partitions, metadata)
        .thenApply(moves -> response.addAllMoves(moves).build());
  }

  public CompletableFuture<MovePartitionResponse> move(
      Session session, MovePartitionRequest request, Relay<MovePartitionResponse> relay) {
    Position at = positionOf(request.getTopic(), request.getPartition());
    return change(
        session,
        request,
        relay,
        () ->
            start(Map.of(at, request.getNodesList()), request.getIgnoreRacks())
                .thenApply(
                    refusals -> {
                      ApiException refusal = refusals.get(at);
                      if (refusal != null) {
                        throw refusal;
                      }
                      return MovePartitionResponse.getDefaultInstance();
                    }));
  }

  /** Many moves at once, for a caller that has come to the controller. Returns the refusals. */
  public CompletableFuture<Map<Position, ApiException>> reassign(
      Session session, Map<Position, List<String>> nodes) {
    Callable<CompletableFuture<Map<Position, ApiException>>> work =
        () -> start(nodes, /* ignoreRacks= */ false);
    Change change = Change.described("MovePartition", () -> describe(nodes, List::toString));
    return calls.write(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        nodes.isEmpty()
            ? work
            : session.audited(
                change,
                refusals ->
                    refusals.isEmpty()
                        ? ""
                        : "Not moved: " + describe(refusals, why -> why.detail().getMessage()),
                work));
  }

  private CompletableFuture<Map<Position, ApiException>> start(
      Map<Position, List<String>> nodes, boolean ignoreRacks) {
    nodes.keySet().forEach(at -> TopicChecks.notInternal(at.getTopic()));
    return membership.reassignments().start(nodes, ignoreRacks);
  }

  public CompletableFuture<UnpinPartitionsResponse> unpin(
      Session session, UnpinPartitionsRequest request, Relay<UnpinPartitionsResponse> relay) {
    OptionalInt partition =
        request.hasPartition() ? OptionalInt.of(request.getPartition()) : OptionalInt.empty();
    return change(
        session,
        request,
        relay,
        () ->
            membership
                .reassignments()
                .unpin(TopicChecks.notInternal(request.getTopic()), partition)
                .thenApply(done -> UnpinPartitionsResponse.getDefaultInstance()));
  }

  public CompletableFuture<CancelMoveResponse> cancelMove(
      Session session, CancelMoveRequest request, Relay<CancelMoveResponse> relay) {
    return change(
        session,
        request,
        relay,
        () ->
            membership
                .reassignments()
                .cancel(
                    positionOf(request.getTopic(), request.getPartition()), request.getMaxWaitMs())
                .thenApply(
                    result -> {
                      var response = CancelMoveResponse.newBuilder().setResult(result);
                      pausedUntilMs().ifPresent(response::setBalancingPausedUntilMs);
                      return response.build();
                    }));
  }

  public CompletableFuture<SetMoveThrottleResponse> setThrottle(
      Session session, SetMoveThrottleRequest request, Relay<SetMoveThrottleResponse> relay) {
    return change(
        session,
        request,
        relay,
        () -> {
          if (!request.hasBytesPerSecond()) {
            throw ApiErrors.invalid("Give bytes_per_second. 0 removes the throttle.");
          }
          return membership
              .moveControls()
              .setThrottle(request.getBytesPerSecond())
              .thenApply(done -> SetMoveThrottleResponse.getDefaultInstance());
        });
  }

  public CompletableFuture<PauseBalancingResponse> pauseBalancing(
      Session session, PauseBalancingRequest request, Relay<PauseBalancingResponse> relay) {
    return change(
        session,
        request,
        relay,
        () -> {
          if (!request.hasDurationMs()) {
            throw ApiErrors.invalid("Give duration_ms. 0 resumes balancing.");
          }
          return membership
              .moveControls()
              .pauseBalancing(request.getDurationMs())
              .thenApply(
                  done -> {
                    var response = PauseBalancingResponse.newBuilder();
                    pausedUntilMs().ifPresent(response::setBalancingPausedUntilMs);
                    return response.build();
                  });
        });
  }

  private <R extends Message> CompletableFuture<R> change(
      Session session, Message request, Relay<R> relay, Supplier<CompletableFuture<R>> work) {
    return calls.write(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        session.audited(
            Change.of(request), Change::textOf, () -> router.atController(relay, work)));
  }

  private OptionalLong pausedUntilMs() {
    return membership.moveControls().balancingPausedUntilMs();
  }

  private static Stream<Partition> usersPartitions(ClusterMetadata metadata) {
    return Partition.allOf(metadata).stream().filter(partition -> !partition.isCoordinator());
  }

  private static Position positionOf(Partition partition) {
    return positionOf(partition.topic().getName(), partition.number());
  }

  private static Position positionOf(String topic, int partition) {
    return Position.newBuilder().setTopic(topic).setPartition(partition).build();
  }

  private static List<String> namesOf(List<String> members) {
    return members.stream().map(MemberIds::nameOf).toList();
  }

  private static <T> String describe(Map<Position, T> byPartition, Function<T, String> text) {
    return byPartition.entrySet().stream()
        .map(
            one ->
                "%s/%s: %s"
                    .formatted(
                        one.getKey().getTopic(),
                        one.getKey().getPartition(),
                        text.apply(one.getValue())))
        .collect(Collectors.joining("; "));
  }
}
