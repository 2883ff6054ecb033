package dev.lockstep.lab.explore.workload;

import com.google.common.base.CharMatcher;
import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.driver.lockstep.Endpoint;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.cluster.KafkaEndpoint;
import dev.lockstep.lab.explore.cluster.LocalNode;
import dev.lockstep.lab.explore.invariant.GroupModel;
import dev.lockstep.lab.explore.invariant.RaftModel;
import dev.lockstep.lab.explore.invariant.Violation;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.statemachine.metadata.GroupIds;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;

/** The cluster of one schedule, with what an operator and a client can do to it. */
public record RunContext(
    TopicLayout layout,
    InProcessCluster cluster,
    RaftModel model,
    Recorder recorder,
    ClusterWaiter waiter,
    Consumer<Violation> violations,
    BlockingWriter writer) {
  /** The partition that operations are about. */
  public static final TopicPartition FIRST = new TopicPartition(TopicLayout.TOPIC, 0);

  /** Every schedule starts with this leader of {@link #FIRST}, and with n1 as the controller. */
  public static final String LEADER = "n2";

  /** A follower that is not the controller. */
  public static final String FOLLOWER = "n3";

  public LocalNode node(String name) {
    return cluster.node(name);
  }

  /** See {@link ClusterWaiter#until}. */
  public void await(String what, BooleanSupplier condition) {
    waiter.until(what, condition);
  }

  /** For a violation that the history cannot show. */
  public void report(Checker checker, String detail) {
    violations.accept(new Violation(checker.toString(), detail));
  }

  /** Forms the cluster, with the topic and a few records. */
  public void setUp() {
    InProcessCluster.SEEDS.forEach(seed -> cluster.node(seed).start());
    awaitMember(LEADER);
    createTopic(
        TopicLayout.TOPIC, layout.partitions(), layout.replicas(), layout.policy().settings());
    if (layout.replicas() == InProcessCluster.SEEDS.size()) {
      transferLeader(LEADER);
    }
    writeToAll();
    writeToAll();
  }

  /** Repeats a call, through each running node in turn, until it succeeds. */
  public <T> T call(String what, Function<Endpoint, T> call) {
    return waiter.forCall(what, () -> call.apply(cluster.any()));
  }

  /** The same in Kafka's protocol, in which no node passes a request on. */
  public <T> T callKafka(String what, Function<KafkaEndpoint, T> call) {
    return call(what, node -> call.apply(cluster.kafkaAt(node)));
  }

  /** Asks each running node in turn. */
  public void until(String what, Predicate<Endpoint> condition) {
    waiter.until(what, () -> condition.test(cluster.any()));
  }

  /** Returns the topic's id. */
  public String createTopic(
      String name, int partitions, int replicas, Map<String, String> settings) {
    model.names().expect(name);
    CreateTopicRequest request =
        CreateTopicRequest.newBuilder()
            .setName(name)
            .setPartitions(partitions)
            .setReplicas(replicas)
            .putAllSettings(settings)
            .setRequestId(UUID.randomUUID().toString())
            .build();
    return call("topic " + name + " to be created", node -> node.admin().createTopic(request))
        .getTopic()
        .getId();
  }

  public void transferLeader(String to) {
    var request =
        TransferLeaderRequest.newBuilder().setTopic(FIRST.topic()).setPartition(FIRST.partition());
    call(to + " to take over", node -> node.admin().transferLeader(request.setTo(to).build()));
  }

  /** Starts the spare, and waits until it is a member. */
  public void addSpare() {
    cluster.node(InProcessCluster.SPARE).start();
    awaitMember(InProcessCluster.SPARE);
    Predicate<GroupModel> hasAll = group -> group.hasCommittedVoters(InProcessCluster.NODES.size());
    await("the spare to have the metadata", () -> model.ofGroup(GroupIds.METADATA, hasAll));
  }

  private void awaitMember(String name) {
    await(name + " to be a member", () -> cluster.at(name).hasMember(name));
  }

  /** Until every replica of every partition has acknowledged a record. */
  public void writeToAll() {
    var written = new HashSet<TopicPartition>();
    until(
        "a write with acks=all",
        node ->
            written.add(writer.write(node, Acks.ACKS_ALL).partition())
                && written.size() == layout.partitions());
  }

  public Invocation write() {
    return call("a write", node -> writer.write(node, Acks.ACKS_MAJORITY));
  }

  public Invocation writeLarge() {
    return call("a large write", writer::writeLarge);
  }

  /** Waits until nothing moves, and the topic's replicas are on nodes that pass the test. */
  public void awaitPlacement(String what, Predicate<List<String>> test) {
    until(what, node -> test.test(replicaNodes(node)) && isAtRest(node));
  }

  /** A node once for each of its replicas, by name. */
  private static List<String> replicaNodes(Endpoint node) {
    return node.describe(TopicLayout.TOPIC).stream()
        .flatMap(partition -> partition.getReplicasList().stream())
        .map(ReplicaStatus::getNode)
        .sorted()
        .toList();
  }

  private static boolean isAtRest(Endpoint node) {
    DescribeClusterResponse status = node.describeCluster();
    return status.getMovesCount() == 0 && status.getLeaderlessPartitions() == 0;
  }

  /** Whether nothing moves, and every partition has all its replicas, intact and in sync. */
  public boolean isHealthy(Endpoint node) {
    DescribeClusterResponse status = node.describeCluster();
    boolean healthy =
        status.getMovesCount() == 0
            && status.getLeaderlessPartitions() == 0
            && status.getUnderReplicatedPartitions() == 0
            && status.getDamagedPartitions() == 0
            && !status.getController().isEmpty();
    if (!healthy) {
      String report = CharMatcher.whitespace().collapseFrom(status.toString(), ' ');
      throw Endpoint.unavailable(node.node() + " reports " + report);
    }
    return true;
  }
}
