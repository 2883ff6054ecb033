package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.cluster.LocalNode;
import dev.lockstep.lab.explore.workload.Scene;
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
  public void prepare(Scene scene) {
    LocalNode forgetful = scene.cluster().node(Scene.FOLLOWER);
    Runnable rollBack = forgetful.takeVolumeSnapshot();
    forgetful.start();
    scene.until("it to be back", scene::isHealthy);
    scene.writeToAll();
    scene.cluster().node(STALE).stop();
    scene.write();
    scene.cluster().node(Scene.LEADER).stop();
    rollBack.run();
  }

  @Override
  public void perform(Scene scene) {
    scene.cluster().node(STALE).start();
    scene.cluster().node(Scene.FOLLOWER).start();
    scene.patience().within(WITHOUT_LEADER, scene.observations()::hasAnyLeader);
    scene.cluster().node(Scene.LEADER).start();
    scene.writeToAll();
  }
}
