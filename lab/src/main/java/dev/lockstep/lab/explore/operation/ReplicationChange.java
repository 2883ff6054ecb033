package dev.lockstep.lab.explore.operation;

import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.lab.explore.workload.Layout;
import dev.lockstep.lab.explore.workload.Scene;

/** Replicas are added or removed, one in each move. */
record ReplicationChange(int from, int to) implements Procedure {
  @Override
  public Layout layout() {
    return Layout.USUAL.withReplicas(from);
  }

  @Override
  public void perform(Scene scene) {
    var request = AlterTopicRequest.newBuilder().setName(Layout.TOPIC).setReplicas(to).build();
    scene.call("the change to be taken", node -> node.admin().alterTopic(request));
    scene.awaitPlacement("the partition to have " + to + " replicas", nodes -> nodes.size() == to);
  }
}
