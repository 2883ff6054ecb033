package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_READ;

import com.google.common.base.Suppliers;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.lockstep.api.v1.DecommissionNodeRequest;
import dev.lockstep.api.v1.DecommissionNodeResponse;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.EvictNodeRequest;
import dev.lockstep.api.v1.EvictNodeResponse;
import dev.lockstep.api.v1.ListGroupsResponse;
import dev.lockstep.api.v1.Move;
import dev.lockstep.api.v1.NodeStanding;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.RecoverRequest;
import dev.lockstep.api.v1.RecoverResponse;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.api.v1.TroubledPartition;
import dev.lockstep.internal.console.ClusterOverview;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.ReplicationFactor;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.membership.MembershipService;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Describes the cluster, also without a quorum, and removes and recovers its nodes. */
public final class ClusterApi {
  /** Of troubled partitions. */
  private static final int MAX_LISTED = 1000;

  private final Dispatcher calls;
  private final Router router;
  private final Cluster cluster;
  private final MembershipService membership;
  private final CoordinatorService coordinators;

  /** However many ask, they share one collection of the nodes' reports at a time. */
  private final Supplier<ClusterOverview> overview =
      Suppliers.memoizeWithExpiration(this::collectOverview, Duration.ofSeconds(1));

  ClusterApi(
      Dispatcher calls,
      Router router,
      Cluster cluster,
      MembershipService membership,
      CoordinatorService coordinators) {
    this.calls = calls;
    this.router = router;
    this.cluster = cluster;
    this.membership = membership;
    this.coordinators = coordinators;
  }

  public CompletableFuture<DecommissionNodeResponse> decommission(
      Session session, DecommissionNodeRequest request, Relay<DecommissionNodeResponse> relay) {
    return calls.change(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        request,
        () -> router.atController(relay, () -> membership.removals().decommission(request)));
  }

  public CompletableFuture<EvictNodeResponse> evict(
      Session session, EvictNodeRequest request, Relay<EvictNodeResponse> relay) {
    Callable<CompletableFuture<EvictNodeResponse>> evict =
        () -> router.atController(relay, () -> membership.removals().evict(request));
    return calls.write(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        request.getDryRun() ? evict : session.audited(Change.of(request), evict));
  }

  public CompletableFuture<RecoverResponse> recover(Session session, RecoverRequest request) {
    Callable<CompletableFuture<RecoverResponse>> recover =
        () -> membership.recovery().recover(request.getPlanId());
    return calls.write(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        request.getPlanId().isEmpty()
            ? recover
            : session.audited(Change.of(request), Change::textOf, recover));
  }

  public CompletableFuture<DescribeClusterResponse> describe(Session session) {
    return calls.read(
        session,
        Permission.onCluster(RIGHT_READ),
        () ->
            cluster
                .metadataCache()
                .asCurrentAsPossible()
                .thenCompose(
                    metadata ->
                        collectReports()
                            .thenCombine(
                                movesOf(metadata),
                                (report, moves) -> describe(metadata, report, moves))));
  }

  /**
   * The cluster with all its topics and groups, from this node's metadata as it is. Blocks until
   * the nodes have answered or timed out.
   */
  public ClusterOverview overview(Session session) {
    calls.authorizer().authorize(session, Permission.onCluster(RIGHT_READ));
    return overview.get();
  }

  private ClusterOverview collectOverview() {
    var groups = coordinators.groupLister().available();
    ClusterMetadata metadata = cluster.metadataCache().current();
    CompletableFuture<List<Move>> moves = movesOf(metadata);
    ClusterReport report = collectReports().join();
    ClusterOverview.Builder all = ClusterOverview.newBuilder();
    metadata.topics().values().forEach(topic -> all.addTopics(TopicApi.describe(topic, report)));
    // The troubled partitions are all among the topics.
    return all.setCluster(describe(metadata, report, moves.join()).toBuilder().clearTroubled())
        .setConsumers(ListGroupsResponse.newBuilder().addAllGroups(groups.join().groups()))
        .setConsumersIncomplete(!groups.join().complete())
        .build();
  }

  private CompletableFuture<ClusterReport> collectReports() {
    return cluster.reports().survey(0, Long.MAX_VALUE);
  }

  private CompletableFuture<List<Move>> movesOf(ClusterMetadata metadata) {
    return membership.moveReporter().describe(Partition.allOf(metadata), metadata);
  }

  private DescribeClusterResponse describe(
      ClusterMetadata metadata, ClusterReport report, List<Move> moves) {
    var partitions = new ArrayList<PartitionStatus>();
    var troubled = new ArrayList<TroubledPartition>();
    int underReplicated = 0;
    int atRisk = 0;
    for (TopicRecord topic : metadata.topics().values()) {
      for (PartitionStatus status : TopicApi.describe(topic, report).getPartitionsList()) {
        partitions.add(status);
        long inSync = status.getReplicasList().stream().filter(ReplicaStatus::getInSync).count();
        underReplicated += inSync < topic.getReplication() ? 1 : 0;
        atRisk +=
            ReplicationFactor.isAtRisk(new Partition(topic, status.getPartition()), inSync) ? 1 : 0;
        if (isDamaged(status) || isHeld(status) || !status.getCompaction().getFailure().isEmpty()) {
          troubled.add(
              TroubledPartition.newBuilder().setTopic(topic.getName()).setStatus(status).build());
        }
      }
    }
    troubled.sort(Comparator.comparing(partition -> !isDamaged(partition.getStatus())));
    int internal =
        (int) Partition.allOf(metadata).stream().filter(Partition::isCoordinator).count();
    Multiset<String> leaders = HashMultiset.create();
    partitions.forEach(partition -> leaders.add(partition.getLeader()));
    DescribeClusterResponse.Builder response =
        DescribeClusterResponse.newBuilder()
            .setClusterId(cluster.metadataCache().clusterId())
            .setTopics(
                (int)
                    metadata.topics().keySet().stream()
                        .filter(name -> !TopicChecks.isInternal(name))
                        .count())
            .setPartitions(partitions.size() - internal)
            .setInternalPartitions(internal)
            .setLeaderlessPartitions(leaders.count(""))
            .setUnderReplicatedPartitions(underReplicated)
            .setAtRiskPartitions(atRisk)
            .setHeldPartitions((int) partitions.stream().filter(ClusterApi::isHeld).count())
            .setDamagedPartitions((int) partitions.stream().filter(ClusterApi::isDamaged).count())
            .addAllTroubled(troubled.subList(0, Math.min(troubled.size(), MAX_LISTED)));
    cluster
        .routing()
        .leaderOf(cluster.metadataCache())
        .ifPresent(leader -> response.setController(MemberIds.nameOf(leader.member())));

    response.addAllMoves(moves);
    Map<String, Integer> replicas = ClusterMetadata.countReplicas(metadata.topics().values());
    List<Member> members =
        metadata.members().keySet().stream()
            .map(cluster.routing()::member)
            .sorted(Comparator.comparing(Member::getName))
            .toList();
    for (Member member : members) {
      String id = MemberIds.of(member);
      NodeStatus.Builder node =
          response
              .addNodesBuilder()
              .setName(member.getName())
              .setIncarnation(member.getIncarnation())
              .setAddress(member.getAddress())
              .setPeerAddress(member.getPeerAddress())
              .setRack(member.getRack())
              .setVersion(member.getVersion())
              .setStanding(NodeStanding.valueOf("NODE_STANDING_" + metadata.standingOf(id)))
              .setUp(report.hasAnswered(id))
              .setReplicas(replicas.getOrDefault(id, 0))
              .setLeaders(report.hasAnswered(id) ? leaders.count(member.getName()) : 0);
      report.describeStorage(id, metadata, node);
    }
    return response.build();
  }

  private static boolean isHeld(PartitionStatus status) {
    return status.getCompaction().getBlockedByCount() > 0;
  }

  private static boolean isDamaged(PartitionStatus status) {
    return status.getReplicasList().stream().anyMatch(replica -> !replica.getDamage().isEmpty());
  }
}
