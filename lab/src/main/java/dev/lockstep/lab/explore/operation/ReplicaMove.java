package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.explore.workload.TopicLayout;

/** A new node gets its share, which takes two partitions. */
final class ReplicaMove implements Procedure {
  @Override
  public TopicLayout layout() {
    return TopicLayout.USUAL.withPartitions(2);
  }

  @Override
  public void perform(RunContext context) {
    context.node(InProcessCluster.SPARE).start();
    context.awaitPlacement(
        "a replica to move to the new node", nodes -> nodes.contains(InProcessCluster.SPARE));
  }
}
