package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.cluster.LocalNode;
import dev.lockstep.lab.explore.workload.RunContext;
import java.time.Duration;

/**
 * The only follower with the last record goes back to an older copy of its directory. Both peers
 * have seen it run since, so whichever it meets can tell it that it has forgotten.
 */
final class Rollback implements Procedure {
  private static final String STALE = "n1";

  /** Time for the two that lack the record to elect a leader, if they wrongly can. */
  private static final Duration WITHOUT_LEADER = InProcessCluster.FAILURE_TIMEOUT.multipliedBy(4);

  @Override
  public void prepare(RunContext context) {
    LocalNode follower = context.node(RunContext.FOLLOWER);
    Runnable rollBack = follower.takeVolumeSnapshot();
    follower.start();
    context.until("it to be back", context::isHealthy);
    context.writeToAll();
    context.node(STALE).stop();
    context.write();
    context.node(RunContext.LEADER).stop();
    rollBack.run();
  }

  @Override
  public void perform(RunContext context) {
    context.node(STALE).start();
    context.node(RunContext.FOLLOWER).start();
    context.waiter().within(WITHOUT_LEADER, context.model()::hasAnyLeader);
    context.node(RunContext.LEADER).start();
    context.writeToAll();
  }
}
