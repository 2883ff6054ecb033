package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Maps;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.membership.Reassignments;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Where replicas are, and the moves that an operator chooses. A change must be made at the
 * controller.
 */
public record PlacementApi(Dispatcher calls, Cluster cluster, Reassignments reassignments) {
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

  /** See {@link Reassignments#start}. */
  public CompletableFuture<Map<Position, ApiException>> reassign(
      Session session, Map<Position, List<String>> nodes) {
    return calls.write(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        session.audited(
            Change.described("MovePartition", () -> describe(nodes)),
            refused ->
                refused.isEmpty()
                    ? ""
                    : "Not moved: "
                        + describe(Maps.transformValues(refused, ApiException::getMessage)),
            () -> {
              nodes.keySet().forEach(at -> TopicChecks.notInternal(at.getTopic()));
              return reassignments.start(nodes);
            }));
  }

  /** See {@link Reassignments#cancel}. */
  public CompletableFuture<Boolean> cancel(Session session, Position partition) {
    return calls.write(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        session.audited(
            Change.of("CancelMove", () -> partition),
            () -> {
              TopicChecks.notInternal(partition.getTopic());
              return reassignments.cancel(partition);
            }));
  }

  private static Stream<Partition> usersPartitions(ClusterMetadata metadata) {
    return Partition.allOf(metadata).stream().filter(partition -> !partition.isCoordinator());
  }

  private static Position positionOf(Partition partition) {
    return Position.newBuilder()
        .setTopic(partition.topic().getName())
        .setPartition(partition.number())
        .build();
  }

  private static List<String> namesOf(List<String> members) {
    return members.stream().map(MemberIds::nameOf).toList();
  }

  private static String describe(Map<Position, ?> byPartition) {
    return byPartition.entrySet().stream()
        .map(
            one ->
                "%s/%s: %s"
                    .formatted(
                        one.getKey().getTopic(), one.getKey().getPartition(), one.getValue()))
        .collect(Collectors.joining("; "));
  }
}
