package dev.lockstep.lab.explore.cluster;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import com.google.common.net.HostAndPort;
import dev.lockstep.lab.driver.kafka.KafkaBroker;
import dev.lockstep.lab.driver.lockstep.Endpoint;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.Io;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.runtime.config.KafkaConfig;
import dev.lockstep.server.runtime.config.MonitoringConfig;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.SecurityConfig;
import dev.lockstep.server.runtime.config.Tuning;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;

/**
 * The seeds n1, n2 and n3 and a spare n4, on loopback. None is started at first. The workspace
 * waits for it to be closed.
 */
public final class InProcessCluster implements AutoCloseable {
  public static final List<String> SEEDS = List.of("n1", "n2", "n3");
  public static final String SPARE = "n4";
  public static final List<String> NODES = List.of("n1", "n2", "n3", SPARE);
  public static final Duration FAILURE_TIMEOUT = Duration.ofMillis(600);

  private static final long LEAST_MEMORY_BYTES = 16 << 20;
  private static final Duration NEVER = Duration.ofDays(1);

  private final PortPool ports;
  private final List<Integer> borrowed = new ArrayList<>();
  private final Path root;
  private final SimulatedNetwork network;
  private final Map<String, LocalNode> nodes = new TreeMap<>();
  private final AtomicInteger turn = new AtomicInteger();
  private final Workspace.Lease lease;

  /**
   * @param journalBytes both the snapshot interval and the retention of the Raft log
   * @param whenFailed called for a node that does not start, or stops by itself
   */
  public InProcessCluster(
      Workspace workspace,
      PortPool ports,
      long journalBytes,
      EventSequencer events,
      BiConsumer<String, Throwable> whenFailed) {

    this.ports = ports;
    root = workspace.newDirectory("cluster");
    network = new SimulatedNetwork(events);
    Map<String, HostAndPort> peerAddresses = Maps.toMap(NODES, name -> borrowAddress());
    for (String name : NODES) {
      HostAndPort listen = borrowAddress();
      List<HostAndPort> kafka = List.of(borrowAddress());
      HostAndPort peer = requireNonNull(peerAddresses.get(name));
      var config =
          new NodeConfig(
              name,
              root.resolve(name),
              listen,
              peer,
              loopback(0),
              listen,
              peer,
              SEEDS.stream().map(peerAddresses::get).toList(),
              tuning(journalBytes),
              /* rack= */ "",
              SecurityConfig.LOOPBACK_ONLY,
              new KafkaConfig(kafka, kafka, /* autoCreateTopics= */ false),
              MonitoringConfig.DEFAULT,
              /* httpHosts= */ List.of());
      nodes.put(
          name, new LocalNode(config, events, network, cause -> whenFailed.accept(name, cause)));
    }
    lease = workspace.lease();
  }

  /** Leaders and replicas stay where they are, unless an operation or a fault moves them. */
  private static Tuning tuning(long journalBytes) {
    BackgroundConfig usual = BackgroundConfig.DEFAULT;
    return new Tuning(
        FAILURE_TIMEOUT,
        FAILURE_TIMEOUT.multipliedBy(2),
        Tuning.defaults().producerExpiry(),
        LEAST_MEMORY_BYTES,
        LEAST_MEMORY_BYTES,
        journalBytes,
        journalBytes,
        Tuning.defaults().auditBytes(),
        new BackgroundConfig(
            usual.digestInterval(),
            usual.scrubInterval(),
            usual.scrubBytesPerSecond(),
            usual.catchUpBytesPerSecond(),
            usual.minBacklogBytesPerSecond(),
            NEVER,
            NEVER));
  }

  private HostAndPort borrowAddress() {
    int port = ports.borrow();
    borrowed.add(port);
    return loopback(port);
  }

  private static HostAndPort loopback(int port) {
    return HostAndPort.fromParts("127.0.0.1", port);
  }

  /** It contains the nodes' directories, and goes with the cluster. */
  public Path directory() {
    return root;
  }

  public SimulatedNetwork network() {
    return network;
  }

  public LocalNode node(String name) {
    return requireNonNull(nodes.get(name), name);
  }

  public List<LocalNode> nodes() {
    return List.copyOf(nodes.values());
  }

  public List<String> running() {
    return nodes.values().stream().filter(LocalNode::isRunning).map(LocalNode::name).toList();
  }

  /** Fails like a call, if the node is down. */
  public Endpoint at(String name) {
    return node(name).endpoint().orElseThrow(() -> Endpoint.unavailable(name + " is down"));
  }

  /** The same node, for requests in Kafka's protocol. */
  public KafkaEndpoint kafkaAt(Endpoint node) {
    return new KafkaEndpoint(
        new KafkaBroker(node.node(), node(node.node()).kafkaAddress(), node.timeout()));
  }

  /** Each running node in turn. */
  public Endpoint any() {
    List<Endpoint> open =
        nodes.values().stream().flatMap(node -> node.endpoint().stream()).toList();
    if (open.isEmpty()) {
      throw Endpoint.unavailable("Every node is down");
    }
    return open.get(turn.getAndIncrement() % open.size());
  }

  @Override
  public void close() {
    try (lease) {
      nodes.values().forEach(LocalNode::retire);
      nodes.values().forEach(LocalNode::stop);
      ports.giveBack(borrowed);
      Io.run("delete " + root, () -> DataFiles.delete(root));
    }
  }
}
