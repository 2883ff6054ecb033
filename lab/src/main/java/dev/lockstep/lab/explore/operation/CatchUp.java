package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.invariant.GroupModel;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.explore.workload.TopicLayout;

/** A follower fetches a snapshot. */
final class CatchUp implements Procedure {
  @Override
  public TopicLayout layout() {
    return TopicLayout.USUAL.withJournalBytes(128 << 10);
  }

  @Override
  public void prepare(RunContext context) {
    context.node(RunContext.FOLLOWER).stop();
    long group = context.model().names().groupOf(TopicLayout.TOPIC, 0);
    context.await(
        "the logs to be purged",
        () -> {
          context.writeLarge();
          return context.model().ofGroup(group, GroupModel::hasMemberBehindOthersLogs);
        });
  }

  @Override
  public void perform(RunContext context) {
    context.node(RunContext.FOLLOWER).start();
    context.writeToAll();
  }
}
