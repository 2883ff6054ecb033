package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.explore.workload.TopicLayout;

/** Large records lie among small ones, so each segment is sparse but has batches to copy out. */
final class JournalReclaim implements Procedure {
  private static final int SMALL_PER_LARGE = 3;

  @Override
  public TopicLayout layout() {
    return TopicLayout.USUAL.withJournalBytes(256 << 10);
  }

  @Override
  public void perform(RunContext context) {
    for (long written = 0; written < layout().journalBytes(); written += 32 << 10) {
      context.writeLarge();
      for (int i = 0; i < SMALL_PER_LARGE; i++) {
        context.write();
      }
    }
    context.await(
        "each node to delete a segment",
        () -> context.model().haveDeletedSegments(InProcessCluster.SEEDS));
  }
}
