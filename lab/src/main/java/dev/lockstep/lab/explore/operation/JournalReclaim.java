package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.workload.Layout;
import dev.lockstep.lab.explore.workload.Scene;

/** Large records lie among small ones, so each segment is sparse but has batches to copy out. */
final class JournalReclaim implements Procedure {
  private static final int SMALL_PER_LARGE = 3;

  @Override
  public Layout layout() {
    return Layout.USUAL.withJournalBytes(256 << 10);
  }

  @Override
  public void perform(Scene scene) {
    for (long written = 0; written < layout().journalBytes(); written += 32 << 10) {
      scene.writeLarge();
      for (int i = 0; i < SMALL_PER_LARGE; i++) {
        scene.write();
      }
    }
    scene
        .patience()
        .until(
            "each node to delete a segment",
            () -> scene.observations().haveDeletedSegments(InProcessCluster.SEEDS));
  }
}
