package dev.lockstep.lab.system;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Rack;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.host.Workspace;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Stream;

/** Lockstep nodes, started by the launcher as a user would. */
public final class LockstepCluster implements Cluster {
  private final List<String> servers;
  private final Lockstep client;
  private final List<NodeProcess> nodes;
  private final Runnable dismantle;
  private final long launchedAt;

  private LockstepCluster(
      List<String> servers,
      Lockstep client,
      List<NodeProcess> nodes,
      long launchedAt,
      Runnable dismantle) {
    this.servers = servers;
    this.nodes = nodes;
    this.dismantle = dismantle;
    this.client = client;
    this.launchedAt = launchedAt;
  }

  private static Lockstep.Builder clientOf(List<String> servers) {
    return Lockstep.builder().servers(String.join(",", servers)).timeout(Waiting.PATIENCE);
  }

  public static LockstepCluster startWithTls(Workspace workspace) {
    var rack = new Rack(workspace, "lockstep-tls", Set.of());
    return start(
        rack,
        List.of(),
        Map.of(),
        List.of(),
        Optional.of(Certificates.issue(workspace, rack.directory().resolve("tls"))),
        name -> launcher());
  }

  public static LockstepCluster start(Workspace workspace) {
    return start(new Rack(workspace, "lockstep", Set.of()), List.of(), Map.of());
  }

  /** Closing it closes the rack. */
  public static LockstepCluster start(Rack rack, List<String> jvm, Map<String, String> settings) {
    return start(rack, jvm, settings, List.of());
  }

  /** The spares are no seeds, and are installed in the rack but not started. */
  public static LockstepCluster start(
      Rack rack, List<String> jvm, Map<String, String> settings, List<String> spares) {
    return start(rack, jvm, settings, spares, Optional.empty(), name -> launcher());
  }

  /** Each node is started by a launcher of its own, which may be that of another release. */
  public static LockstepCluster startWith(
      Function<String, Path> launchers, Rack rack, List<String> jvm, Map<String, String> settings) {
    return start(rack, jvm, settings, List.of(), Optional.empty(), launchers);
  }

  private static LockstepCluster start(
      Rack rack,
      List<String> jvm,
      Map<String, String> settings,
      List<String> spares,
      Optional<Certificates> tls,
      Function<String, Path> launchers) {
    List<String> names = Stream.concat(NODES.stream(), spares.stream()).toList();
    names.forEach(rack::add);
    List<String> peers = names.stream().map(rack::newAddress).toList();
    List<String> servers = names.stream().map(rack::newAddress).toList();
    for (int i = 0; i < names.size(); i++) {
      String name = names.get(i);
      var command =
          new ProcessBuilder(
              launchers.apply(name).toString(),
              "server",
              "--id=" + name,
              "--data=" + rack.dataOf(name),
              "--listen=" + servers.get(i),
              "--peer-listen=" + peers.get(i),
              "--http=" + rack.newAddress(name),
              "--seeds=" + String.join(",", peers.subList(0, NODES.size())));
      settings.forEach((key, value) -> command.command().add("--" + key + "=" + value));
      // A namespace of the lab's is beyond loopback, though nothing else can reach it.
      command.command().addAll(tls.map(files -> files.flagsOf(name)).orElse(List.of("--insecure")));
      // A killed node leaves RocksDB's native library in its temporary directory.
      command.directory(rack.directory().toFile());
      // A profiler can be given here; the heap comes last, and so stays the same as Kafka's.
      command
          .environment()
          .merge(
              "LOCKSTEP_JAVA_OPTS",
              String.join(" ", jvm) + " -Djava.io.tmpdir=. " + HEAP,
              (given, own) -> given + " " + own);
      rack.install(name, command);
    }
    List<NodeProcess> nodes = NODES.stream().map(rack::process).toList();
    long launchedAt = System.nanoTime();
    nodes.forEach(NodeProcess::start);
    List<String> seeds = servers.subList(0, NODES.size());
    Lockstep.Builder client =
        tls.map(files -> files.signIn(() -> clientOf(seeds))).orElseGet(() -> clientOf(seeds));
    return new LockstepCluster(seeds, client.build(), nodes, launchedAt, rack::close);
  }

  public static Path launcher() {
    return Path.of(System.getProperty("lockstep.launcher", "bin/lockstep")).toAbsolutePath();
  }

  /** A user's own cluster, in which the lab only creates and deletes its own topics. */
  public static LockstepCluster at(String servers) {
    return new LockstepCluster(
        List.of(servers),
        clientOf(List.of(servers)).build(),
        List.of(),
        System.nanoTime(),
        () -> {});
  }

  public String servers() {
    return String.join(",", servers);
  }

  public String addressOf(String node) {
    return servers.get(NODES.indexOf(node));
  }

  public static Map<String, String> settings() {
    var settings = new LinkedHashMap<String, String>();
    settings.put("Nodes", "Default settings and the launcher's JVM flags, with " + HEAP);
    for (Goal goal : Goal.values()) {
      settings.put("Producer for " + goal, LockstepTopic.describe(goal));
    }
    settings.put("Consumer", LockstepTopic.describeConsumer());
    return settings;
  }

  @Override
  public Topic createTopic(int partitions, Contender contender) {
    String name = "lab-" + UUID.randomUUID();
    create(NewTopic.named(name).withPartitions(partitions));
    return new LockstepTopic(client, name, partitions, nodes);
  }

  /** Waits for the cluster to form, and to accept it. */
  public void create(NewTopic topic) {
    client.admin().createTopic(topic.withReplicas(Topic.REPLICAS));
  }

  @Override
  public List<NodeProcess> nodes() {
    return nodes;
  }

  @Override
  public long launchedAt() {
    return launchedAt;
  }

  @Override
  public void close() {
    client.close();
    dismantle.run();
  }
}
