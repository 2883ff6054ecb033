package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Lists;
import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.AddRuleRequest;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Testbed;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.KeyPartitioner;
import io.grpc.StatusRuntimeException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The nodes that some limits share, of which the first is killed and restarted. */
final class LimitCluster implements AutoCloseable {
  /** Limits share a cluster unless they would be in each other's way. */
  enum Kind {
    SMALL,
    TUNED,
    COORDINATORS,
    FULL_COORDINATORS,
    NEW_GROUPS,
    MANY_PARTITIONS,
    FULL_NODES,
    SEVEN_NODES,
    BACKGROUND,
    SILENT_PEER,
    LEAST_SETTINGS,
    LEAST_TIMEOUTS,
    LEAST_MEMORY,
    LEAST_AUDIT,
    LARGEST_AUDIT,
    SHIFTED_CLOCKS,
    /** The survivor is of release 0.1.0, and so Kafka's protocol is not served. */
    UPGRADING,
    GRPC_ONLY,
    FULL_SPEED,
    OBSERVED,
    SECURED,
    SECURED_CLOCKS,
    DOWNLOADED_KEYS,
    SLOW_FAILOVER,
    TIMEOUTS
  }

  /** The node that dies. */
  static final String VICTIM = Cluster.NODES.get(0);

  /** A node that stays up. */
  static final String SURVIVOR = Cluster.NODES.get(1);

  /** The caller that the Java client is, with TLS. It begins with few rights. */
  static final String CLIENT = "lab";

  /** With thousands of partitions, asking for the cluster's health is itself a load. */
  private static final Duration HEALTH_POLL = Duration.ofSeconds(1);

  final GrpcCalls grpc;
  final KafkaCalls kafka;
  final Topics topics;
  final WideTopics wide;

  final Testbed testbed;
  final Consumer<String> progress;
  private final Kind kind;
  private final LockstepCluster cluster;
  private final List<NodeProcess> nodes;

  /** The coordinators that the victim prefers to lead. Empty until one is needed. */
  private List<Integer> coordinators = List.of();

  private final Stopwatch sinceNewTerm = Stopwatch.createUnstarted();
  private long coordinatorTerm;
  private Duration clockSkew = Duration.ZERO;

  /** It may not be healthy yet. */
  LimitCluster(
      Workspace workspace, Kind kind, Optional<Path> earlierLauncher, Consumer<String> progress) {
    this.kind = kind;
    this.progress = progress;
    var setup = new ClusterSetup(kind);
    testbed = setup.newTestbed(workspace);
    cluster = setup.start(testbed, earlierLauncher);
    nodes =
        Stream.concat(Cluster.NODES.stream(), setup.spares().stream())
            .map(testbed::process)
            .toList();
    grpc = new GrpcCalls(cluster);
    kafka = new KafkaCalls(cluster);
    topics = new Topics(grpc);
    wide = new WideTopics(topics);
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

  void grantAdmin(String caller) {
    Rule.Builder rule =
        Rule.newBuilder().setRight(Right.RIGHT_ADMIN).setKind(ResourceKind.RESOURCE_KIND_CLUSTER);
    grpc.call(
        AccessGrpc.getAddRuleMethod(),
        AddRuleRequest.newBuilder().setCaller(caller).setRule(rule).build());
  }

  void await(String what, Callable<Boolean> condition) {
    cluster.await(what, condition);
  }

  /**
   * A longest name of a group or a transactional id, at one of the four coordinators that the
   * victim leads. So each fails over, and is read from disk at the restart.
   */
  String nameAt(int coordinator, String start) {
    return nameAt(coordinator, start, Coordination.MAX_NAME_LENGTH);
  }

  String nameAt(int coordinator, String start, int length) {
    return nameIn(coordinators().get(coordinator), start, length);
  }

  /** As {@link #nameAt}, for any partition of the coordinators' topic. */
  static String nameIn(int partition, String start) {
    return nameIn(partition, start, Coordination.MAX_NAME_LENGTH);
  }

  private static String nameIn(int partition, String start, int length) {
    return IntStream.iterate(0, attempt -> attempt + 1)
        .mapToObj(attempt -> Sizes.name(start + "." + attempt, length))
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
      if (kind == Kind.UPGRADING) {
        var unused = Transactions.claim(this, "any");
      } else {
        var unused = kafka.coordinatorOf("any");
      }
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

  /**
   * Stops all nodes, and starts them with clocks that are so far ahead of the real time, unless
   * they are already. Partitions count the gap as time that has passed, since the clocks agree on
   * it.
   */
  void advanceClocksTo(Duration skew) {
    if (skew.compareTo(clockSkew) > 0) {
      clockSkew = skew;
      nodes.forEach(NodeProcess::stop);
      Cluster.NODES.forEach(kafka::disconnect);
      setClocks(skew);
      nodes.forEach(NodeProcess::start);
      awaitHealthy();
    }
  }

  /** The running nodes notice within two seconds. */
  void setClocks(Duration skew) {
    nodes.forEach(node -> testbed.skewClock(node.name(), skew));
  }

  /** Why a further node with these flags does not start. */
  String refusalOfStart(String... flags) {
    String name = "refused";
    var command =
        Lists.newArrayList(
            LockstepCluster.LAUNCHER.toString(),
            "server",
            "--data=" + testbed.dataOf(name),
            "--listen=" + testbed.newAddress(name),
            "--peer-listen=" + testbed.newAddress(name),
            "--http=" + testbed.newAddress(name));
    command.addAll(List.of(flags));
    NodeProcess node = launch(name, command.toArray(String[]::new));
    Waiting.until("a node with " + List.of(flags) + " to exit", () -> !node.isUp());
    return node.lastLogged("lockstep");
  }

  /** Starts a program with a node's JVM options. It ends with the cluster at the latest. */
  NodeProcess launch(String name, String... arguments) {
    var command = new ProcessBuilder(arguments).directory(testbed.directory().toFile());
    command
        .environment()
        .put(
            "LOCKSTEP_JAVA_OPTS",
            String.join(" ", Cluster.QUICK_START) + " -Djava.io.tmpdir=. " + Cluster.HEAP);
    NodeProcess process = testbed.install(name, command);
    process.start();
    return process;
  }

  /** The lines of one of the files that {@code debug bundle} has for the node. */
  Stream<String> diagnostics(String node, String file) {
    return admin().diagnostics(node).stream()
        .filter(each -> each.name().equals(file))
        .flatMap(each -> each.text().lines());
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
