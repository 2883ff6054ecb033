package dev.lockstep.lab.explore.operation;

import dev.lockstep.api.v1.MovePartitionRequest;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.cluster.LocalNode;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.explore.workload.TopicLayout;
import java.util.List;

/**
 * A follower is evicted while an operator's move, which would keep it, is under way. The move is
 * abandoned, unless it is too far on, and the spare then replaces the follower.
 */
final class RepairDuringMove implements Procedure {
  private static final List<String> TARGET =
      List.of("n1", RunContext.FOLLOWER, InProcessCluster.SPARE);

  @Override
  public void prepare(RunContext context) {
    context.addSpare();
    context.node(RunContext.FOLLOWER).stop();
    context.write();
  }

  @Override
  public void perform(RunContext context) {
    var move =
        MovePartitionRequest.newBuilder().setTopic(TopicLayout.TOPIC).addAllNodes(TARGET).build();
    context.call("the move to be taken", node -> node.admin().movePartition(move));
    LocalNode evicted = context.node(RunContext.FOLLOWER);
    Eviction.evict(context, evicted);
    context.awaitPlacement(
        "the partition to have three replicas that are up",
        nodes ->
            nodes.size() == TARGET.size()
                && (evicted.isRunning() || !nodes.contains(evicted.name())));
    evicted.start();
  }
}
