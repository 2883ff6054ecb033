package dev.lockstep.lab.driver.lockstep;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.driver.kafka.KafkaClients;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Testbed;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.Waiting;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Lockstep nodes, started by the launcher as a user would, and a client with a long timeout.
 *
 * @param clients makes more like that client
 * @param testbed empty if the cluster is not the lab's own
 * @param kafka for the addresses on which the nodes serve Kafka's protocol, if they are told to
 */
public record LockstepCluster(
    List<String> addresses,
    Lockstep.Builder clients,
    Lockstep client,
    KafkaClients kafka,
    List<NodeProcess> nodes,
    long launchedAt,
    Optional<Testbed> testbed)
    implements Cluster {
  /** That of this build. */
  public static final Path LAUNCHER =
      Path.of(System.getProperty("lockstep.launcher", "bin/lockstep")).toAbsolutePath();

  private static final String KAFKA_LISTEN = "--kafka-listen=";

  /** How the nodes are started. */
  private record Launch(
      List<String> jvm,
      Map<String, String> settings,
      Optional<Certificates> tls,
      boolean withKafka,
      Function<String, Path> launchers) {}

  /** With default settings. */
  public static LockstepCluster forBenchmark(Workspace workspace, boolean withTls) {
    var testbed = new Testbed(workspace, withTls ? "lockstep-tls" : "lockstep", Set.of());
    Optional<Certificates> tls =
        withTls
            ? Optional.of(Certificates.issue(workspace, testbed.directory().resolve("tls")))
            : Optional.empty();
    return start(
        testbed,
        List.of(),
        new Launch(List.of(), Map.of(), tls, /* withKafka= */ false, any -> LAUNCHER));
  }

  static LockstepCluster forKafkaBenchmark(Workspace workspace) {
    return atFullSpeed(new Testbed(workspace, "lockstep-kafka", Set.of()));
  }

  /** With TLS and Kafka's protocol. Closing it closes the testbed. */
  public static LockstepCluster secured(Testbed testbed, Map<String, String> settings) {
    var tls = Certificates.issue(testbed.workspace(), testbed.directory().resolve("tls"));
    return start(
        testbed,
        List.of(),
        new Launch(
            QUICK_START, settings, Optional.of(tls), /* withKafka= */ true, any -> LAUNCHER));
  }

  /**
   * With default settings, Kafka's protocol and the optimizing compiler. Closing it closes the
   * testbed.
   */
  public static LockstepCluster atFullSpeed(Testbed testbed) {
    return start(
        testbed,
        List.of(),
        new Launch(List.of(), Map.of(), Optional.empty(), /* withKafka= */ true, any -> LAUNCHER));
  }

  /**
   * Closing it closes the testbed.
   *
   * @param spares no seeds, which are installed but not started
   */
  public static LockstepCluster forFaults(
      Testbed testbed, Map<String, String> settings, List<String> spares, boolean withKafka) {
    return start(
        testbed,
        spares,
        new Launch(QUICK_START, settings, Optional.empty(), withKafka, any -> LAUNCHER));
  }

  /**
   * Its nodes may be of a release that does not know Kafka's protocol. Closing it closes the
   * testbed.
   *
   * @param launchers by node
   */
  public static LockstepCluster ofAnyRelease(
      Testbed testbed, Map<String, String> settings, Function<String, Path> launchers) {
    return start(
        testbed,
        List.of(),
        new Launch(QUICK_START, settings, Optional.empty(), /* withKafka= */ false, launchers));
  }

  private static LockstepCluster start(Testbed testbed, List<String> spares, Launch launch) {
    Optional<Certificates> tls = launch.tls();
    List<String> names = Stream.concat(NODES.stream(), spares.stream()).toList();
    names.forEach(testbed::add);
    List<String> peers = names.stream().map(testbed::newAddress).toList();
    List<String> servers = names.stream().map(testbed::newAddress).toList();
    List<String> kafkaServers = names.stream().map(testbed::newAddress).toList();
    for (int i = 0; i < names.size(); i++) {
      String name = names.get(i);
      var command =
          new ProcessBuilder(
              launch.launchers().apply(name).toString(),
              "server",
              "--id=" + name,
              "--data=" + testbed.dataOf(name),
              "--listen=" + servers.get(i),
              "--peer-listen=" + peers.get(i),
              "--http=" + testbed.newAddress(name),
              "--seeds=" + String.join(",", peers.subList(0, NODES.size())));
      launch.settings().forEach((key, value) -> command.command().add("--" + key + "=" + value));
      if (launch.withKafka()) {
        // A Kafka client can choose a replica to read only by its rack.
        command.command().addAll(List.of(KAFKA_LISTEN + kafkaServers.get(i), "--rack=" + name));
      }
      // A namespace of the lab's is beyond loopback, though nothing else can reach it.
      command.command().addAll(tls.map(files -> files.flagsOf(name)).orElse(List.of("--insecure")));
      // A killed node leaves RocksDB's native library in its temporary directory.
      command.directory(testbed.directory().toFile());
      // A profiler can be given here; the heap comes last, and so stays the same as Kafka's.
      command
          .environment()
          .merge(
              "LOCKSTEP_JAVA_OPTS",
              String.join(" ", launch.jvm()) + " -Djava.io.tmpdir=. " + HEAP,
              (given, own) -> given + " " + own);
      testbed.install(name, command);
    }
    List<NodeProcess> nodes = NODES.stream().map(testbed::process).toList();
    long launchedAt = System.nanoTime();
    nodes.forEach(NodeProcess::start);
    List<String> seeds = servers.subList(0, NODES.size());
    Lockstep.Builder client =
        tls.map(files -> files.authenticate(() -> clientOf(seeds)))
            .orElseGet(() -> clientOf(seeds));
    var kafka = new KafkaClients(kafkaServers.subList(0, NODES.size()));
    return new LockstepCluster(
        seeds, client, client.build(), kafka, nodes, launchedAt, Optional.of(testbed));
  }

  private static Lockstep.Builder clientOf(List<String> servers) {
    return Lockstep.builder().servers(String.join(",", servers)).timeout(Waiting.TIMEOUT);
  }

  /** A user's own cluster, in which the lab only creates and deletes its own topics. */
  public static LockstepCluster at(String servers) {
    List<String> seeds = List.of(servers);
    return new LockstepCluster(
        seeds,
        clientOf(seeds),
        clientOf(seeds).build(),
        new KafkaClients(List.of()),
        List.of(),
        System.nanoTime(),
        Optional.empty());
  }

  public String servers() {
    return String.join(",", addresses);
  }

  /** With the client's default timeout. */
  public Lockstep.Builder clientBuilder() {
    return Lockstep.builder().servers(servers());
  }

  String addressOf(String node) {
    return addresses.get(NODES.indexOf(node));
  }

  String kafkaAddressOf(String node) {
    return kafka.addresses().get(NODES.indexOf(node));
  }

  /** From its next start on. */
  public void serveKafkaOn(NodeProcess node) {
    node.addArgument(KAFKA_LISTEN + kafkaAddressOf(node.name()));
  }

  public static Map<String, String> settings() {
    var settings = new LinkedHashMap<String, String>();
    settings.put("Nodes", "Default settings and the launcher's JVM flags, with " + HEAP);
    for (ProducerProfile profile : ProducerProfile.values()) {
      settings.put("Producer for " + profile, LockstepTopic.describe(profile));
    }
    settings.put("Consumer", LockstepTopic.describeConsumer());
    return settings;
  }

  @Override
  public Topic createTopic(int partitions, Map<String, String> settings) {
    String name = "lab-" + UUID.randomUUID();
    create(NewTopic.named(name).withPartitions(partitions).withSettings(settings));
    return new LockstepTopic(this, client, new ArrayList<>(), Optional.empty(), name, partitions);
  }

  /** Waits for the cluster to form, and to accept it. */
  public void create(NewTopic topic) {
    client.admin().createTopic(topic.withReplicas(Topic.REPLICAS));
  }

  @Override
  public void wipe(NodeProcess node) {
    testbed.orElseThrow().wipe(node.name());
  }

  @Override
  public void close() {
    client.close();
    testbed.ifPresent(Testbed::close);
  }
}
