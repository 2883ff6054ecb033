package dev.lockstep.lab.explore.operation;

import dev.lockstep.api.v1.EvictNodeRequest;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.cluster.LocalNode;
import dev.lockstep.lab.explore.workload.RunContext;

/** With no spare, the partition goes on with two replicas until the node is back. */
final class Eviction implements Procedure {
  @Override
  public void prepare(RunContext context) {
    context.node(RunContext.FOLLOWER).stop();
    context.write();
  }

  @Override
  public void perform(RunContext context) {
    LocalNode evicted = context.node(RunContext.FOLLOWER);
    evict(context, evicted);
    context.awaitPlacement(
        "the partition to go on without it",
        nodes -> evicted.isRunning() || !nodes.contains(evicted.name()));
    evicted.start();
    context.awaitPlacement("it to get a replica again", InProcessCluster.SEEDS::equals);
  }

  static void evict(RunContext context, LocalNode evicted) {
    var request = EvictNodeRequest.newBuilder().setNode(evicted.name()).build();
    // A node that is up is taken back at once, and a split starts this one early.
    context.until(
        "the eviction to be taken",
        node -> evicted.isRunning() || node.admin().evictNode(request).isInitialized());
  }
}
