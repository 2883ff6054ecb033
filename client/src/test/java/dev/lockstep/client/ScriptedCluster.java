package dev.lockstep.client;

import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_TOPIC;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.joining;

import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.VerifyResponse;
import dev.lockstep.wire.ApiException;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import java.util.function.Function;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Three gRPC servers on loopback over one set of {@link ModelPartition}s, with faults to order. One
 * lock, this object, guards everything.
 */
public final class ScriptedCluster implements AfterEachCallback {
  public static final class Topic {
    final String id = UUID.randomUUID().toString();
    final List<ModelPartition> partitions = new ArrayList<>();
    String createdBy = "";
    int maxMessageBytes = 1 << 20;
  }

  record Verification(String node, StreamObserver<VerifyResponse> caller) {}

  final List<ScriptedNode> nodes =
      List.of(
          new ScriptedNode(this, "n1"), new ScriptedNode(this, "n2"), new ScriptedNode(this, "n3"));
  final Map<String, Topic> topics = new TreeMap<>();
  final List<Runnable> lateWrites = new ArrayList<>();

  /** The calls to verify so far. The test answers them. */
  final List<Verification> verifications = new CopyOnWriteArrayList<>();

  /** Of every partition, as routes give them. */
  volatile List<String> replicas = List.of("n1", "n2", "n3");

  long lastProducerId;
  int adminAnswersToLose;
  private static boolean warm;

  private final List<ProduceRequest> attempts = new ArrayList<>();
  private final List<Lockstep> clients = new ArrayList<>();
  private final ScheduledExecutorService feeder = Executors.newSingleThreadScheduledExecutor();
  private Function<ProduceRequest, WriteFault> script = request -> WriteFault.NONE;

  /** The first also loads the classes of a write and a read, which no short timeout could cover. */
  public static synchronized ScriptedCluster start() {
    if (!warm) {
      var first = new ScriptedCluster();
      ClientExamples.firstRecord(first.servers(), record -> {});
      first.afterEach(null);
      warm = true;
    }
    return new ScriptedCluster();
  }

  private ScriptedCluster() {
    nodes.forEach(ScriptedNode::start);
    var unused = feeder.scheduleWithFixedDelay(this::feedReaders, 5, 5, MILLISECONDS);
  }

  public String servers() {
    return nodes.stream().map(node -> node.address().getAddress()).collect(joining(","));
  }

  Lockstep connect() {
    return connect(Duration.ofSeconds(20));
  }

  Lockstep connect(Duration timeout) {
    Lockstep client = Lockstep.builder().servers(servers()).timeout(timeout).build();
    clients.add(client);
    return client;
  }

  ScriptedNode node(String name) {
    return nodes.stream().filter(node -> node.name.equals(name)).findFirst().orElseThrow();
  }

  /** Creates the topic or adds to it. Partition 0 is led by n1, 1 by n2, and so on. */
  public synchronized Topic ensureTopic(String name, int partitions) {
    Topic topic = topics.computeIfAbsent(name, unknown -> new Topic());
    while (topic.partitions.size() < partitions) {
      topic.partitions.add(new ModelPartition(nodes.get(topic.partitions.size() % 3).name));
    }
    return topic;
  }

  synchronized void deleteTopic(String name) {
    topics.remove(name);
  }

  synchronized Topic topic(String name, String id) {
    Topic topic = topics.get(name);
    if (topic == null || !(id.isEmpty() || id.equals(topic.id))) {
      throw new ApiException(REASON_UNKNOWN_TOPIC, "There is no such topic.");
    }
    return topic;
  }

  synchronized void change(String topic, int partition, Consumer<ModelPartition> change) {
    change.accept(topic(topic, "").partitions.get(partition));
  }

  /** An empty name leaves the partition without a leader. */
  public void elect(String topic, int partition, String leader) {
    change(
        topic,
        partition,
        model -> {
          model.leader = leader;
          model.term++;
        });
  }

  void expireProducers(String topic, int partition) {
    change(topic, partition, model -> model.expireProducersUpTo(lastProducerId));
  }

  /** As they were sent, and so without offsets. */
  synchronized List<Record> records(String topic, int partition) {
    return topic(topic, "").partitions.get(partition).records().stream()
        .map(record -> record.toBuilder().clearOffset().build())
        .toList();
  }

  List<String> values(String topic, int partition) {
    return records(topic, partition).stream().map(r -> r.getValue().toStringUtf8()).toList();
  }

  synchronized void script(Function<ProduceRequest, WriteFault> script) {
    this.script = script;
  }

  /** The next attempts meet these faults, and all later ones none. */
  void script(WriteFault... faults) {
    var next = new ArrayDeque<>(List.of(faults));
    script(request -> Objects.requireNonNullElse(next.poll(), WriteFault.NONE));
  }

  synchronized WriteFault faultFor(ProduceRequest request) {
    attempts.add(request);
    return script.apply(request);
  }

  /** Every write that reached a leader. */
  synchronized List<ProduceRequest> attempts() {
    return List.copyOf(attempts);
  }

  synchronized void landLateWrites() {
    lateWrites.forEach(Runnable::run);
    lateWrites.clear();
  }

  private synchronized void feedReaders() {
    nodes.forEach(ScriptedNode::feedReaders);
  }

  @Override
  public void afterEach(ExtensionContext context) {
    clients.forEach(Lockstep::close);
    feeder.shutdownNow();
    nodes.forEach(ScriptedNode::kill);
  }
}
