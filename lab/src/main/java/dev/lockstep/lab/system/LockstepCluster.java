package dev.lockstep.lab.system;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.host.Workspace;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

/** Lockstep nodes with their default settings, started by the launcher as a user would. */
public final class LockstepCluster implements Cluster {
  private final String servers;
  private final Lockstep client;
  private final List<NodeProcess> nodes;
  private final Runnable deleteData;
  private final long launchedAt = System.nanoTime();

  private LockstepCluster(String servers, List<NodeProcess> nodes, Runnable deleteData) {
    this.servers = servers;
    this.nodes = nodes;
    this.deleteData = deleteData;
    client = Lockstep.builder().servers(servers).timeout(Waiting.PATIENCE).build();
  }

  public static LockstepCluster start(Workspace workspace, Path launcher) {
    Path directory = workspace.newDirectory("lockstep");
    List<String> seeds = Stream.generate(workspace::freeAddress).limit(Topic.REPLICAS).toList();
    var servers = new ArrayList<String>();
    var nodes = new ArrayList<NodeProcess>();
    for (String peerAddress : seeds) {
      String name = "n" + (nodes.size() + 1);
      String address = workspace.freeAddress();
      Path data = directory.resolve(name);
      var command =
          new ProcessBuilder(
              launcher.toString(),
              "server",
              "--id=" + name,
              "--data=" + data,
              "--listen=" + address,
              "--peer-listen=" + peerAddress,
              "--http=" + workspace.freeAddress(),
              "--seeds=" + String.join(",", seeds));
      // A profiler can be given here; the heap comes last, and so stays the same as Kafka's.
      command.environment().merge("LOCKSTEP_JAVA_OPTS", HEAP, (given, heap) -> given + " " + heap);
      servers.add(address);
      nodes.add(workspace.newProcess("lockstep", name, data, command));
    }
    var cluster =
        new LockstepCluster(String.join(",", servers), nodes, () -> workspace.delete(directory));
    nodes.forEach(NodeProcess::start);
    return cluster;
  }

  /** A user's own cluster, in which the lab only creates and deletes its own topics. */
  public static LockstepCluster at(String servers) {
    return new LockstepCluster(servers, List.of(), () -> {});
  }

  public String servers() {
    return servers;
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
    client
        .admin()
        .createTopic(NewTopic.named(name).withPartitions(partitions).withReplicas(Topic.REPLICAS));
    return new LockstepTopic(client, name, partitions, nodes);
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
    nodes.forEach(NodeProcess::kill);
    deleteData.run();
  }
}
