package dev.lockstep.lab.explore.operation;

import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.workload.RunContext;
import java.util.List;

/** A node comes back under its name, as another incarnation. */
final class DiskReplacement implements Procedure {
  @Override
  public void prepare(RunContext context) {
    context.node(RunContext.FOLLOWER).wipe();
    context.write();
  }

  @Override
  public void perform(RunContext context) {
    context.node(RunContext.FOLLOWER).start();
    context.until(
        "the old disk to be forgotten",
        node -> {
          List<NodeStatus> members = node.describeCluster().getNodesList();
          return members.size() == InProcessCluster.SEEDS.size()
              && members.stream().allMatch(NodeStatus::getUp);
        });
  }
}
