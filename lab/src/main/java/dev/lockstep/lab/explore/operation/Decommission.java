package dev.lockstep.lab.explore.operation;

import dev.lockstep.api.v1.DecommissionNodeRequest;
import dev.lockstep.lab.explore.workload.RunContext;
import java.util.Set;

/** A node's replicas move to the spare, and it is removed for good. */
record Decommission(String leaving, boolean down) implements Procedure {

  @Override
  public void prepare(RunContext context) {
    context.addSpare();
    if (down) {
      context.node(leaving).stop();
      context.write();
    }
  }

  @Override
  public void perform(RunContext context) {
    var request = DecommissionNodeRequest.newBuilder().setNode(leaving).build();
    // An attempt that got no answer may have done it all.
    context.until(
        "the decommission to be taken",
        node -> !node.hasMember(leaving) || node.admin().decommissionNode(request).isInitialized());
    context.until(leaving + " to be removed", node -> !node.hasMember(leaving));
    context.node(leaving).retire();
  }

  @Override
  public Set<String> removed() {
    return Set.of(leaving);
  }
}
