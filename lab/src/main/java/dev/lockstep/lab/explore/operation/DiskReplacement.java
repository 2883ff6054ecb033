package dev.lockstep.lab.explore.operation;

import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.workload.Scene;
import java.util.List;

/** A node comes back under its name, as another incarnation. */
final class DiskReplacement implements Procedure {
  @Override
  public void prepare(Scene scene) {
    scene.cluster().node(Scene.FOLLOWER).wipe();
    scene.write();
  }

  @Override
  public void perform(Scene scene) {
    scene.cluster().node(Scene.FOLLOWER).start();
    scene.until(
        "the old disk to be forgotten",
        node -> {
          List<NodeStatus> members = node.describeCluster().getNodesList();
          return members.size() == InProcessCluster.SEEDS.size()
              && members.stream().allMatch(NodeStatus::getUp);
        });
  }
}
