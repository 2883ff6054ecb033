package dev.lockstep.lab.explore.operation;

import dev.lockstep.api.v1.DecommissionNodeRequest;
import dev.lockstep.lab.explore.cluster.Endpoint;
import dev.lockstep.lab.explore.workload.Scene;
import java.util.Set;

/** A node's replicas move to the spare, and it is removed for good. */
record Decommission(String leaver, boolean down) implements Procedure {
  static Procedure ofStoppedFollower() {
    return new Decommission(Scene.FOLLOWER, /* down= */ true);
  }

  static Procedure ofLeader() {
    return new Decommission(Scene.LEADER, /* down= */ false);
  }

  @Override
  public void prepare(Scene scene) {
    scene.addSpare();
    if (down) {
      scene.cluster().node(leaver).stop();
      scene.write();
    }
  }

  @Override
  public void perform(Scene scene) {
    var request = DecommissionNodeRequest.newBuilder().setNode(leaver).build();
    // An attempt that got no answer may have done it all.
    scene.until(
        "the decommission to be taken",
        node -> isGone(node) || node.admin().decommissionNode(request).isInitialized());
    scene.until(leaver + " to be removed", this::isGone);
    scene.cluster().node(leaver).retire();
  }

  private boolean isGone(Endpoint node) {
    return node.describeCluster().getNodesList().stream()
        .noneMatch(member -> member.getName().equals(leaver));
  }

  @Override
  public Set<String> removed() {
    return Set.of(leaver);
  }
}
