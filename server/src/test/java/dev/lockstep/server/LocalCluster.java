package dev.lockstep.server;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.awaitility.Awaitility.await;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.google.common.net.HostAndPort;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.DescribeTopicRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.server.node.Node;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.runtime.config.KafkaConfig;
import dev.lockstep.server.runtime.config.MonitoringConfig;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.SecurityConfig;
import dev.lockstep.server.runtime.config.Tuning;
import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;

/** Real nodes n1, n2, ... in this JVM, on loopback, with their data in a temporary directory. */
public final class LocalCluster implements AutoCloseable {
  public static final Duration PATIENCE = Duration.ofSeconds(60);
  public static final Duration NEVER = Duration.ofDays(1);

  static {
    // Awaitility would wait 100 ms before its first look, and between looks.
    Awaitility.setDefaultPollDelay(Duration.ZERO);
    Awaitility.setDefaultPollInterval(Duration.ofMillis(25));
  }

  private final Path root;
  private final Function<String, Platform> platforms;
  private final Map<String, NodeConfig> configs = new ConcurrentSkipListMap<>();
  private final Map<String, Node> running = new ConcurrentSkipListMap<>();
  private final Map<String, ManagedChannel> channels = new ConcurrentSkipListMap<>();
  private ChannelCredentials credentials = InsecureChannelCredentials.create();

  /** A cluster whose nodes are not started. */
  public LocalCluster(int size, Tuning tuning, Function<String, Platform> platforms) {
    this.platforms = platforms;
    try {
      root = Files.createTempDirectory("lockstep-test");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    List<HostAndPort> seeds = IntStream.range(0, size).mapToObj(i -> freeAddress()).toList();
    for (int i = 0; i < size; i++) {
      add("n" + (i + 1), seeds.get(i), seeds, tuning, /* rack= */ "");
    }
  }

  public static LocalCluster started(int size) {
    return new LocalCluster(size, tuning(256 << 20, 1 << 30), name -> Platform.REAL).startAll();
  }

  /** The defaults, but for less memory and the given snapshot interval and Raft log retention. */
  public static Tuning tuning(long snapshotIntervalBytes, long raftLogRetentionBytes) {
    return tuning(
        snapshotIntervalBytes,
        raftLogRetentionBytes,
        healing(BackgroundConfig.DEFAULT.replaceAfter(), NEVER));
  }

  public static Tuning tuning(
      long snapshotIntervalBytes, long raftLogRetentionBytes, BackgroundConfig background) {
    Tuning defaults = Tuning.defaults();
    return new Tuning(
        defaults.failureTimeout(),
        defaults.requestTimeout(),
        defaults.producerExpiry(),
        32 << 20,
        32 << 20,
        snapshotIntervalBytes,
        raftLogRetentionBytes,
        defaults.auditBytes(),
        background);
  }

  /**
   * The default background settings but for these. Most tests want a leader to stay where a fault
   * has put it.
   */
  public static BackgroundConfig healing(Duration replaceAfter, Duration leaderReturnDelay) {
    BackgroundConfig background = BackgroundConfig.DEFAULT;
    return new BackgroundConfig(
        background.digestInterval(),
        background.scrubInterval(),
        background.scrubBytesPerSecond(),
        background.catchUpBytesPerSecond(),
        background.minBacklogBytesPerSecond(),
        replaceAfter,
        leaderReturnDelay);
  }

  /** A node that is no seed, and is not started. */
  public void add(String name, String rack) {
    NodeConfig seed = config("n1");
    add(name, freeAddress(), seed.seeds(), seed.tuning(), rack);
  }

  private void add(
      String name, HostAndPort peer, List<HostAndPort> seeds, Tuning tuning, String rack) {
    HostAndPort listen = freeAddress();
    configs.put(
        name,
        new NodeConfig(
            name,
            root.resolve(name),
            listen,
            peer,
            freeAddress(),
            listen,
            peer,
            seeds,
            tuning,
            rack,
            SecurityConfig.LOOPBACK_ONLY,
            KafkaConfig.OFF,
            MonitoringConfig.DEFAULT,
            /* httpHosts= */ List.of()));
  }

  /** Stops the node, and deletes its data directory. */
  public void wipe(String name) throws IOException {
    stop(name);
    MoreFiles.deleteRecursively(config(name).dataDirectory(), RecursiveDeleteOption.ALLOW_INSECURE);
  }

  /** Starts the nodes that are not running, and waits until all are ready. */
  public LocalCluster startAll() {
    names().stream().filter(name -> !running.containsKey(name)).forEach(this::start);
    running
        .values()
        .forEach(node -> node.ready().copy().orTimeout(PATIENCE.toSeconds(), SECONDS).join());
    return this;
  }

  /** Does not wait for the node to be ready. */
  public Node start(String name) {
    Node node = Node.start(configs.get(name), platforms.apply(name));
    running.put(name, node);
    return node;
  }

  public void stop(String name) {
    running.remove(name).close();
    ManagedChannel channel = channels.remove(name);
    if (channel != null) {
      channel.shutdownNow();
    }
  }

  public void stopAll() {
    List.copyOf(running.keySet()).forEach(this::stop);
  }

  public List<String> names() {
    return List.copyOf(configs.keySet());
  }

  public List<String> namesExcept(String name) {
    return names().stream().filter(other -> !other.equals(name)).toList();
  }

  public Node node(String name) {
    return running.get(name);
  }

  public NodeConfig config(String name) {
    return configs.get(name);
  }

  /** Takes effect at the node's next start. */
  public void configure(NodeConfig config) {
    configs.put(config.name(), config);
  }

  /** Takes effect at the node's next start. */
  public void secure(String name, SecurityConfig security) {
    NodeConfig old = config(name);
    reconfigure(old, old.tuning(), old.rack(), security, old.kafka());
  }

  /** Takes effect at the node's next start. */
  public void tune(String name, Tuning tuning) {
    NodeConfig old = config(name);
    reconfigure(old, tuning, old.rack(), old.security(), old.kafka());
  }

  /** Takes effect at the node's next start. */
  public void moveToRack(String name, String rack) {
    NodeConfig old = config(name);
    reconfigure(old, old.tuning(), rack, old.security(), old.kafka());
  }

  /** Gives every node a Kafka listener, from its next start. */
  public LocalCluster withKafka(boolean autoCreateTopics) {
    for (NodeConfig old : List.copyOf(configs.values())) {
      List<HostAndPort> address = List.of(freeAddress());
      var kafka = new KafkaConfig(address, address, autoCreateTopics);
      reconfigure(old, old.tuning(), old.rack(), old.security(), kafka);
    }
    return this;
  }

  private void reconfigure(
      NodeConfig old, Tuning tuning, String rack, SecurityConfig security, KafkaConfig kafka) {
    configure(
        new NodeConfig(
            old.name(),
            old.dataDirectory(),
            old.listen(),
            old.peerListen(),
            old.http(),
            old.advertise(),
            old.peerAdvertise(),
            old.seeds(),
            tuning,
            rack,
            security,
            kafka,
            old.monitoring(),
            old.httpHosts()));
  }

  /** For a Kafka client's bootstrap.servers. */
  public String kafkaServers() {
    return configs.values().stream()
        .map(config -> config.kafka().advertise().get(0).toString())
        .collect(Collectors.joining(","));
  }

  /** The gRPC addresses, as HOST:PORT. */
  public List<String> servers() {
    return configs.values().stream().map(config -> config.advertise().toString()).toList();
  }

  /** For the channels that are opened from now on. */
  public void callWith(ChannelCredentials other) {
    credentials = other;
  }

  /** With gRPC's default settings. */
  public ManagedChannel channel(String name) {
    return channels.computeIfAbsent(
        name, n -> Grpc.newChannelBuilder(config(n).advertise().toString(), credentials).build());
  }

  public LogGrpc.LogBlockingStub log(String name) {
    return LogGrpc.newBlockingStub(channel(name)).withDeadlineAfter(PATIENCE.toSeconds(), SECONDS);
  }

  public AdminGrpc.AdminBlockingStub admin(String name) {
    return AdminGrpc.newBlockingStub(channel(name))
        .withDeadlineAfter(PATIENCE.toSeconds(), SECONDS);
  }

  /** Creates the topic and waits until all its replicas are in sync. */
  public void createTopic(String topic, int partitions, int replicas) {
    admin(anyRunning())
        .createTopic(
            CreateTopicRequest.newBuilder()
                .setName(topic)
                .setPartitions(partitions)
                .setReplicas(replicas)
                .build());
    awaitInSync(topic);
  }

  public List<PartitionStatus> describe(String topic) {
    return admin(anyRunning())
        .describeTopic(DescribeTopicRequest.newBuilder().setName(topic).build())
        .getPartitionsList();
  }

  /** Waits until every replica is in sync and has applied everything. */
  public void awaitInSync(String topic) {
    await()
        .atMost(PATIENCE)
        .until(
            () -> describe(topic),
            partitions ->
                partitions.stream()
                    .flatMap(partition -> partition.getReplicasList().stream())
                    .allMatch(
                        (ReplicaStatus replica) -> replica.getInSync() && replica.getLag() == 0));
  }

  public String awaitLeader(String topic, int partition) {
    return await()
        .atMost(PATIENCE)
        .until(() -> describe(topic).get(partition).getLeader(), leader -> !leader.isEmpty());
  }

  public String anyRunning() {
    return running.keySet().iterator().next();
  }

  public static HostAndPort freeAddress() {
    return HostAndPort.fromParts("127.0.0.1", FreePorts.next());
  }

  @Override
  public void close() throws IOException {
    stopAll();
    MoreFiles.deleteRecursively(root, RecursiveDeleteOption.ALLOW_INSECURE);
  }
}
