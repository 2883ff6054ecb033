package dev.lockstep.lab.explore.operation;

import dev.lockstep.api.v1.RecoverRequest;
import dev.lockstep.api.v1.RecoverResponse;
import dev.lockstep.lab.explore.cluster.Endpoint;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.workload.Scene;
import java.util.List;

/** The survivor has every record when the majority is lost, so none may be missing afterwards. */
final class Recovery implements Procedure {
  private static final List<String> LOST = List.of("n1", "n2");

  @Override
  public void prepare(Scene scene) {
    scene
        .patience()
        .until("the survivor to have everything", scene.observations()::areAllLogsAlike);
    LOST.forEach(node -> scene.cluster().node(node).wipe());
    scene.until(
        "both nodes to be missed", survivor -> plan(survivor).getLostNodesCount() == LOST.size());
  }

  @Override
  public void perform(Scene scene) {
    scene.until("the recovery to end", Recovery::recover);
    LOST.forEach(node -> scene.cluster().node(node).start());
    scene.awaitPlacement("the empty nodes to be refilled", InProcessCluster.SEEDS::equals);
  }

  /** As an operator would: again, until nothing is left to do. */
  private static boolean recover(Endpoint survivor) {
    String plan = plan(survivor).getPlanId();
    if (!plan.isEmpty()) {
      survivor.admin().recover(RecoverRequest.newBuilder().setPlanId(plan).build());
    }
    return plan.isEmpty();
  }

  private static RecoverResponse plan(Endpoint survivor) {
    return survivor.admin().recover(RecoverRequest.getDefaultInstance());
  }
}
