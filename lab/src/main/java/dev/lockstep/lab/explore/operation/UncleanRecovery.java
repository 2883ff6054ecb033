package dev.lockstep.lab.explore.operation;

import dev.lockstep.api.v1.RecoverRequest;
import dev.lockstep.api.v1.RecoverResponse;
import dev.lockstep.lab.driver.lockstep.Endpoint;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.workload.RunContext;
import java.util.List;

/** The survivor has every record when the majority is lost, so none may be missing afterwards. */
final class UncleanRecovery implements Procedure {
  private static final List<String> LOST = List.of("n1", "n2");

  @Override
  public void prepare(RunContext context) {
    context.await("the survivor to have everything", context.model()::areAllLogsAlike);
    LOST.forEach(node -> context.node(node).wipe());
    context.until(
        "both nodes to be missed", survivor -> plan(survivor).getLostNodesCount() == LOST.size());
  }

  @Override
  public void perform(RunContext context) {
    context.until("the recovery to end", UncleanRecovery::recover);
    LOST.forEach(node -> context.node(node).start());
    context.awaitPlacement("the empty nodes to be refilled", InProcessCluster.SEEDS::equals);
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
