package dev.lockstep.lab.system;

import com.google.common.collect.ImmutableList;
import dev.lockstep.lab.host.NodeProcess;
import java.util.List;

/**
 * Three running nodes of one system. Closing it ends those that the lab started, with their data.
 */
public interface Cluster extends AutoCloseable {
  /** Each system gets the same. */
  String HEAP = "-Xmx1g";

  ImmutableList<String> NODES = ImmutableList.of("n1", "n2", "n3");

  /** Waits for the cluster to accept the topic, but not for its partitions to be ready. */
  Topic createTopic(int partitions, Contender contender);

  /** The processes that hold data; none if the cluster is not the lab's own. */
  List<NodeProcess> nodes();

  /** When its processes were launched, as a {@code nanoTime}. */
  long launchedAt();

  default NodeProcess node(String name) {
    return nodes().stream().filter(node -> node.name().equals(name)).findAny().orElseThrow();
  }

  @Override
  void close();
}
