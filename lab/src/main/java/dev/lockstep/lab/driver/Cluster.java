package dev.lockstep.lab.driver;

import com.google.common.collect.ImmutableList;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Waiting;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

/**
 * Three running nodes of one system. Closing it ends those that the lab started, with their data.
 */
public interface Cluster extends AutoCloseable {
  /** Each system gets the same. */
  String HEAP = "-Xmx1g";

  /** For a cluster that is short-lived: on few cores the optimizing compiler doubles a start. */
  ImmutableList<String> QUICK_START = ImmutableList.of("-XX:TieredStopAtLevel=1");

  ImmutableList<String> NODES = ImmutableList.of("n1", "n2", "n3");

  /** Waits for the cluster to accept the topic, but not for its partitions to be ready. */
  Topic createTopic(int partitions, Map<String, String> settings);

  /** The processes that hold data; none if the cluster is not the lab's own. */
  List<NodeProcess> nodes();

  /** The nodes, and whatever else the cluster cannot run without. */
  default List<NodeProcess> processes() {
    return nodes();
  }

  /** Throws if this machine's limits would keep a node from holding so many partitions. */
  default void checkRoomFor(int partitions) {}

  /** The node dies, and is left ready to start on an empty disk. */
  void wipe(NodeProcess node);

  /** When its processes were launched, as a {@code nanoTime}. */
  long launchedAt();

  /** Like {@link Waiting#until}, but fails at once if a node has ended by itself. */
  default void await(String what, Callable<Boolean> condition) {
    Waiting.until(what, NodeProcess.whileAlive(nodes(), condition));
  }

  default NodeProcess node(String name) {
    return nodes().stream().filter(node -> node.name().equals(name)).findAny().orElseThrow();
  }

  @Override
  void close();
}
