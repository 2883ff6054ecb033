package dev.lockstep.lab.explore.operation;

import dev.lockstep.api.v1.EvictNodeRequest;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.cluster.LocalNode;
import dev.lockstep.lab.explore.workload.Scene;

/** With no spare, the partition goes on with two replicas until the node is back. */
final class Eviction implements Procedure {
  @Override
  public void prepare(Scene scene) {
    scene.cluster().node(Scene.FOLLOWER).stop();
    scene.write();
  }

  @Override
  public void perform(Scene scene) {
    LocalNode evicted = scene.cluster().node(Scene.FOLLOWER);
    var request = EvictNodeRequest.newBuilder().setNode(evicted.name()).build();
    // A node that is up is taken back at once, and a split starts this one early.
    scene.until(
        "the eviction to be taken",
        node -> evicted.isRunning() || node.admin().evictNode(request).isInitialized());
    scene.awaitPlacement(
        "the partition to go on without it",
        nodes -> evicted.isRunning() || !nodes.contains(evicted.name()));
    evicted.start();
    scene.awaitPlacement("it to get a replica again", InProcessCluster.SEEDS::equals);
  }
}
