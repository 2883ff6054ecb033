package dev.lockstep.lab.explore.operation;

import dev.lockstep.api.v1.CompactRequest;
import dev.lockstep.lab.explore.workload.Layout;
import dev.lockstep.lab.explore.workload.Scene;
import dev.lockstep.lab.history.Policy;

/** The probes overwrite and delete keys all along, so further rounds fall due by themselves. */
final class CompactionRound implements Procedure {
  @Override
  public Layout layout() {
    return Layout.USUAL.withPolicy(Policy.COMPACT);
  }

  @Override
  public void perform(Scene scene) {
    scene.write();
    var request = CompactRequest.newBuilder().setTopic(Layout.TOPIC).build();
    long ticket =
        scene.call("a round to be requested", node -> node.admin().compact(request)).getTicket();
    scene.until(
        "the round to end",
        node -> node.describe(Layout.TOPIC).get(0).getCompaction().getCompletedTicket() >= ticket);
  }
}
