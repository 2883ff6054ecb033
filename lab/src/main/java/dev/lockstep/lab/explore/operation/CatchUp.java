package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.invariant.GroupModel;
import dev.lockstep.lab.explore.workload.Layout;
import dev.lockstep.lab.explore.workload.Scene;

/** A follower fetches a snapshot. */
final class CatchUp implements Procedure {
  @Override
  public Layout layout() {
    return Layout.USUAL.withJournalBytes(128 << 10);
  }

  @Override
  public void prepare(Scene scene) {
    scene.cluster().node(Scene.FOLLOWER).stop();
    long group = scene.observations().names().groupOf(Layout.TOPIC, 0);
    scene
        .patience()
        .until(
            "the logs to be purged",
            () -> {
              scene.writeLarge();
              return scene.observations().ofGroup(group, GroupModel::hasMemberBehindOthersLogs);
            });
  }

  @Override
  public void perform(Scene scene) {
    scene.cluster().node(Scene.FOLLOWER).start();
    scene.writeToAll();
  }
}
