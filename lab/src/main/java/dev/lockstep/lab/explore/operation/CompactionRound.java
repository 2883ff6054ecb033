package dev.lockstep.lab.explore.operation;

import dev.lockstep.api.v1.CompactRequest;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.explore.workload.TopicLayout;
import dev.lockstep.lab.history.CleanupPolicy;

/** The probes overwrite and delete keys all along, so further rounds fall due by themselves. */
final class CompactionRound implements Procedure {
  @Override
  public TopicLayout layout() {
    return TopicLayout.USUAL.withPolicy(CleanupPolicy.COMPACT);
  }

  @Override
  public void perform(RunContext context) {
    context.write();
    var request = CompactRequest.newBuilder().setTopic(TopicLayout.TOPIC).build();
    long ticket =
        context.call("a round to be requested", node -> node.admin().compact(request)).getTicket();
    context.until(
        "the round to end",
        node ->
            node.describe(TopicLayout.TOPIC).get(0).getCompaction().getCompletedTicket() >= ticket);
  }
}
