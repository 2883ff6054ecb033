package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.workload.Layout;
import dev.lockstep.lab.explore.workload.Scene;

/** A new node gets its share, which takes two partitions. */
final class Rebalance implements Procedure {
  @Override
  public Layout layout() {
    return Layout.USUAL.withPartitions(2);
  }

  @Override
  public void perform(Scene scene) {
    scene.cluster().node(InProcessCluster.SPARE).start();
    scene.awaitPlacement(
        "a replica to move to the new node", nodes -> nodes.contains(InProcessCluster.SPARE));
  }
}
