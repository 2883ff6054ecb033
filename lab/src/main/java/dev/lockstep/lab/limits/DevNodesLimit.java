package dev.lockstep.lab.limits;

import com.google.common.base.Splitter;
import com.google.common.base.Suppliers;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.Waiting;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * The largest cluster of {@code lockstep dev}, whose first node dies and is started again as it
 * says.
 */
final class DevNodesLimit implements Limit {

  private static final int NODES = 9;

  /** It takes ports up to this far above its base. */
  private static final int PORTS = 30 + NODES;

  private final LimitCluster cluster;
  private final int basePort;
  private final Lockstep client;
  private final Supplier<NodeProcess> dev;
  private final Supplier<NumberedRecords> records;

  DevNodesLimit(LimitCluster cluster) {
    this.cluster = cluster;
    basePort =
        IntStream.generate(cluster.testbed.workspace()::freePort)
            .filter(base -> IntStream.rangeClosed(base, base + PORTS).allMatch(Workspace::isFree))
            .findFirst()
            .orElseThrow();
    // So that the lab gives none of them to another node.
    IntStream.range(0, PORTS).forEach(port -> cluster.testbed.workspace().freePort());
    client =
        Lockstep.builder()
            .servers(
                IntStream.rangeClosed(1, NODES)
                    .mapToObj(node -> "127.0.0.1:" + (basePort + node))
                    .toList())
            .timeout(Waiting.TIMEOUT)
            .build();
    dev = Suppliers.memoize(() -> launch("dev", NODES));
    records =
        Suppliers.memoize(
            () -> NumberedRecords.inNew(client, NewTopic.named("dev").withPartitions(NODES), 100));
  }

  private NodeProcess launch(String name, int nodes) {
    return cluster.launch(
        name,
        LockstepCluster.LAUNCHER.toString(),
        "dev",
        "--nodes=" + nodes,
        "--data=" + cluster.testbed.dataOf(name),
        "--base-port=" + basePort);
  }

  @Override
  public void reach() {
    awaitLine("The cluster is ready", "");
  }

  @Override
  public void write(int round) {
    if (round == ROUNDS) {
      String pid =
          Splitter.on(' ').omitEmptyStrings().splitToList(dev.get().lastLogged("n1 ")).get(4);
      ProcessHandle.of(Long.parseLong(pid)).orElseThrow().destroyForcibly();
      String command = awaitLine("  ", "server --id n1");
      records.get().append(1);
      cluster.launch("dev-n1", "sh", "-c", "exec " + command);
    } else {
      records.get().append(1);
    }
  }

  private String awaitLine(String start, String part) {
    Waiting.until(
        "`dev` to print " + start + part,
        NodeProcess.whileAlive(
            List.of(dev.get()),
            () -> {
              String line = dev.get().lastLogged(start);
              return !line.isEmpty() && line.contains(part);
            }));
    return dev.get().lastLogged(start);
  }

  @Override
  public void exceed() {
    NodeProcess larger = launch("larger", NODES + 1);
    Waiting.until("a larger `dev` to exit", () -> !larger.isUp());
    Checks.expectRefusal(() -> larger.lastLogged("lockstep"), "1 to " + NODES);
  }

  @Override
  public void verify() {
    Waiting.until(
        "all nodes of `dev` to be in sync",
        () -> {
          ClusterStatus status = client.admin().describeCluster();
          return status.nodes().stream().filter(ClusterStatus.Node::up).count() == NODES
              && status.underReplicatedPartitions() == 0;
        });
    try (Consumer consumer = client.consumer().build()) {
      consumer.assign(records.get().partitions);
      records.get().expectRest(consumer, 0);
    }
  }

  /** A killed {@code dev} would not wait for its nodes, whose files are about to go. */
  @Override
  public void close() {
    client.close();
    if (dev.get().isUp()) {
      dev.get().stop();
    }
  }
}
