package dev.lockstep.server.broker.console;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_CLUSTER;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_CREATE;
import static dev.lockstep.api.v1.Right.RIGHT_READ;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.internal.console.ClusterView;
import dev.lockstep.internal.console.PartitionRow;
import dev.lockstep.internal.console.PartitionState;
import dev.lockstep.internal.console.ViewRequest;
import dev.lockstep.internal.console.Viewer;
import dev.lockstep.server.broker.ClusterApi;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.Coordination;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The cluster as a whole, and who is looking at it. */
public record ClusterViews(BlockingCalls calls, Cluster cluster, ClusterApi status) {
  public Viewer viewer(Session session) {
    Caller caller = session.caller();
    return calls.read(
        session,
        Permission.ANY_RULE,
        () ->
            Viewer.newBuilder()
                .setCaller(caller.name())
                .setNode(MemberIds.nameOf(cluster.routing().self()))
                .setHasController(cluster.routing().leaderOf(cluster.metadataCache()).isPresent())
                .setMayReadCluster(caller.may(RIGHT_READ, RESOURCE_KIND_CLUSTER, ""))
                .setMayAdminCluster(caller.may(RIGHT_ADMIN, RESOURCE_KIND_CLUSTER, ""))
                .setMayCreateTopics(caller.mayAnywhere(RIGHT_CREATE, RESOURCE_KIND_TOPIC))
                .build());
  }

  public ClusterView overview(Session session, ViewRequest request) {
    return calls.read(session, Permission.onCluster(RIGHT_READ), () -> collect(session, request));
  }

  private ClusterView collect(Session session, ViewRequest request) {
    CompletableFuture<ClusterReport> reports = cluster.reports().collectAll();
    DescribeClusterResponse described = status.describe(session).join();
    List<PartitionRow> all =
        cluster.metadata().topics().values().stream()
            .flatMap(topic -> PartitionRows.of(topic, reports.join()).stream())
            .toList();
    Rows<PartitionRow> troubled =
        Rows.of(
            all.stream()
                .filter(row -> row.getState().compareTo(PartitionState.MOVING) > 0)
                .sorted(
                    Comparator.comparing(PartitionRow::getState)
                        .reversed()
                        .thenComparing(ClusterViews::isInternal))
                .toList(),
            request);
    List<PartitionRow> ofUsers = all.stream().filter(row -> !isInternal(row)).toList();
    return ClusterView.newBuilder()
        .setStatus(counting(ofUsers, described.toBuilder().clearTroubled()))
        .setTotals(PartitionRows.totalsOf(ofUsers))
        .setCoordinators(
            PartitionRows.totalsOf(all.stream().filter(ClusterViews::isInternal).toList()))
        .addAllTroubled(troubled.page())
        .setPaging(troubled.paging())
        .addAllRepaired(
            all.stream()
                .filter(row -> lastRepairOf(row) > 0)
                .sorted(Comparator.comparingLong(ClusterViews::lastRepairOf).reversed())
                .limit(Rows.PAGE_SIZE)
                .toList())
        .build();
  }

  /** Has each node's leaders and replicas be those of these partitions. */
  private static DescribeClusterResponse.Builder counting(
      List<PartitionRow> partitions, DescribeClusterResponse.Builder cluster) {
    Multiset<String> leaders = HashMultiset.create();
    Multiset<String> replicas = HashMultiset.create();
    for (PartitionRow partition : partitions) {
      leaders.add(partition.getLeader());
      partition.getStatus().getReplicasList().forEach(replica -> replicas.add(replica.getNode()));
    }
    for (NodeStatus.Builder node : cluster.getNodesBuilderList()) {
      node.setLeaders(leaders.count(node.getName())).setReplicas(replicas.count(node.getName()));
    }
    return cluster;
  }

  private static boolean isInternal(PartitionRow row) {
    return row.getTopic().equals(Coordination.TOPIC);
  }

  private static long lastRepairOf(PartitionRow row) {
    return row.getStatus().getReplicasList().stream()
        .mapToLong(replica -> replica.getLastRepair().getMendedAtMs())
        .max()
        .orElse(0);
  }
}
