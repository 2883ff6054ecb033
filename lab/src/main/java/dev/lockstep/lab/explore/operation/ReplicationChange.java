package dev.lockstep.lab.explore.operation;

import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.explore.workload.TopicLayout;

/** Replicas are added or removed, one in each move. */
record ReplicationChange(int from, int to) implements Procedure {
  @Override
  public TopicLayout layout() {
    return TopicLayout.USUAL.withReplicas(from);
  }

  @Override
  public void perform(RunContext context) {
    var request = AlterTopicRequest.newBuilder().setName(TopicLayout.TOPIC).setReplicas(to).build();
    context.call("the change to be taken", node -> node.admin().alterTopic(request));
    context.awaitPlacement(
        "the partition to have " + to + " replicas", nodes -> nodes.size() == to);
  }
}
