package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import com.google.common.collect.ImmutableMap;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Testbed;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Labels;
import dev.lockstep.lab.support.Waiting;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.KeyPartitioner;
import io.grpc.StatusRuntimeException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Nodes with default settings but for one kind, of which the first is killed and restarted. */
final class LimitCluster implements AutoCloseable {
  /** Limits share a cluster unless they would be in each other's way. */
  enum Kind {
    SMALL,
    TUNED,
    COORDINATORS,
    MANY_PARTITIONS,
    FULL_NODES,
    SEVEN_NODES,
    TIMEOUTS
  }

  /** The node that dies. */
  static final String VICTIM = Cluster.NODES.get(0);

  /** A node that stays up. */
  static final String SURVIVOR = Cluster.NODES.get(1);

  /** Its loads freeze nodes so that requests pile up, which a failover or a timeout would undo. */
  private static final ImmutableMap<String, String> TUNED_SETTINGS =
      ImmutableMap.of(
          "failure-timeout", "5s", "request-timeout", "20s", "caller-rate", "" + CallLoads.RATE);

  /** With thousands of partitions, asking for the cluster's health is itself a load. */
  private static final Duration HEALTH_POLL = Duration.ofSeconds(1);

  final GrpcCalls grpc;
  final KafkaCalls kafka;
  final Topics topics;
  final WideTopics wide;

  private final LockstepCluster cluster;
  private final List<NodeProcess> nodes;

  /** The coordinators that the victim prefers to lead. Empty until one is needed. */
  private List<Integer> coordinators = List.of();

  private final Stopwatch sinceNewTerm = Stopwatch.createUnstarted();
  private long coordinatorTerm;

  LimitCluster(Workspace workspace, Kind kind) {
    var testbed = new Testbed(workspace, Labels.of(kind), Set.of());
    List<String> spares = kind == Kind.SEVEN_NODES ? List.of("n4", "n5", "n6", "n7") : List.of();
    Map<String, String> settings = kind == Kind.TUNED ? TUNED_SETTINGS : Map.of();
    cluster = LockstepCluster.forFaults(testbed, settings, spares, /* withKafka= */ true);
    spares.forEach(name -> testbed.process(name).start());
    nodes = Stream.concat(Cluster.NODES.stream(), spares.stream()).map(testbed::process).toList();
    grpc = new GrpcCalls(cluster);
    kafka = new KafkaCalls(cluster);
    topics = new Topics(grpc);
    wide = new WideTopics(topics);
    awaitHealthy();
  }

  Lockstep client() {
    return cluster.client();
  }

  String servers() {
    return cluster.servers();
  }

  List<NodeProcess> nodes() {
    return nodes;
  }

  Admin admin() {
    return client().admin();
  }

  void await(String what, Callable<Boolean> condition) {
    cluster.await(what, condition);
  }

  /**
   * A longest name of a group or a transactional id, at one of the four coordinators that the
   * victim leads. So each fails over, and is read from disk at the restart.
   */
  String nameAt(int coordinator, String start) {
    return nameIn(coordinators().get(coordinator), start);
  }

  /** As {@link #nameAt}, for any partition of the coordinators' topic. */
  static String nameIn(int partition, String start) {
    return IntStream.iterate(0, attempt -> attempt + 1)
        .mapToObj(attempt -> Sizes.name(start + "." + attempt, Coordination.MAX_NAME_LENGTH))
        .filter(name -> partitionOf(name) == partition)
        .findFirst()
        .orElseThrow();
  }

  static int partitionOf(String name) {
    return KeyPartitioner.partitionOf(
        StandardCharsets.UTF_8.encode(name), Coordination.COORDINATORS);
  }

  private synchronized List<Integer> coordinators() {
    if (coordinators.isEmpty()) {
      var unused = kafka.coordinatorOf("any");
      coordinators =
          topics.describe(Coordination.TOPIC).stream()
              .filter(status -> status.getPreferredLeader().equals(VICTIM))
              .map(PartitionStatus::getPartition)
              .toList();
      awaitHealthy();
    }
    return coordinators;
  }

  /**
   * Since a call first found the term of coordinator 0, whose leader starts all sessions afresh.
   */
  synchronized Duration sinceCoordinatorChanged() {
    long term = topics.describe(Coordination.TOPIC).get(coordinators().get(0)).getTerm();
    if (term > coordinatorTerm) {
      coordinatorTerm = term;
      sinceNewTerm.reset().start();
    }
    return sinceNewTerm.elapsed();
  }

  void kill() {
    nodes.forEach(NodeProcess::checkAlive);
    cluster.node(VICTIM).kill();
    kafka.disconnect(VICTIM);
  }

  void restart() {
    cluster.node(VICTIM).start();
    awaitHealthy();
  }

  /** Every replica is in sync, and the victim leads its coordinators. */
  void awaitHealthy() {
    Waiting.poll(
            Waiting.TIMEOUT,
            HEALTH_POLL,
            StatusRuntimeException.class::isInstance,
            NodeProcess.whileAlive(nodes, this::isHealthy))
        .ifPresent(
            lastError -> {
              throw new LabException(
                  Waiting.timedOut("a healthy cluster", Waiting.TIMEOUT) + lastError);
            });
  }

  private boolean isHealthy() {
    DescribeClusterResponse status =
        grpc.once(
            VICTIM,
            AdminGrpc.getDescribeClusterMethod(),
            DescribeClusterRequest.getDefaultInstance());
    return status.getNodesList().stream().filter(NodeStatus::getUp).count() == nodes.size()
        && !status.getController().isEmpty()
        && status.getLeaderlessPartitions() + status.getUnderReplicatedPartitions() == 0
        && (coordinators.isEmpty()
            || topics.describe(Coordination.TOPIC).stream()
                .allMatch(
                    each ->
                        !coordinators.contains(each.getPartition())
                            || each.getLeader().equals(VICTIM)));
  }

  @Override
  public void close() {
    grpc.close();
    Cluster.NODES.forEach(kafka::disconnect);
    cluster.close();
  }
}
