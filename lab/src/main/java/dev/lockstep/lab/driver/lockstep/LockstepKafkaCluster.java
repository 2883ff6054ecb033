package dev.lockstep.lab.driver.lockstep;

import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Workspace;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Lockstep nodes whose topics are written and read by the code that drives Kafka. */
public record LockstepKafkaCluster(LockstepCluster lockstep) implements Cluster {
  public LockstepKafkaCluster(Workspace workspace) {
    this(LockstepCluster.forKafkaBenchmark(workspace));
  }

  @Override
  public Topic createTopic(int partitions, Map<String, String> settings) {
    String name = lockstep.createTopic(partitions, settings).name();
    return new LockstepTopic(
        lockstep,
        lockstep.client(),
        new ArrayList<>(),
        Optional.of(lockstep.kafka()),
        name,
        partitions);
  }

  @Override
  public List<NodeProcess> nodes() {
    return lockstep.nodes();
  }

  @Override
  public void wipe(NodeProcess node) {
    lockstep.wipe(node);
  }

  @Override
  public long launchedAt() {
    return lockstep.launchedAt();
  }

  @Override
  public void close() {
    lockstep.close();
  }
}
