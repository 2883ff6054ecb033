package dev.lockstep.lab.chaos;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.host.Workspace;
import java.time.Duration;
import java.util.concurrent.Callable;

/** Waits for what a cluster without faults must do, and enters in the history whether it did. */
final class Healing {
  private static final Duration PATIENCE = Duration.ofSeconds(90);

  /** Once one thing has not happened, the rest need not take as long to fail. */
  private static final Duration PATIENCE_AFTER_FAILURE = Duration.ofSeconds(2);

  private final Workspace workspace;
  private final Recorder recorder;
  private boolean stuck;

  Healing(Workspace workspace, Recorder recorder) {
    this.workspace = workspace;
    this.recorder = recorder;
  }

  boolean await(String what, Callable<Boolean> condition) {
    long from = recorder.now();
    boolean happened =
        Waiting.within(
            stuck ? PATIENCE_AFTER_FAILURE : PATIENCE,
            () -> {
              workspace.checkOpen();
              return condition.call();
            });
    recorder.add(new History.Recovery(what, from, recorder.now(), happened));
    stuck |= !happened;
    return happened;
  }

  void awaitWrites() {
    long now = recorder.now();
    for (TopicPartition partition : Topics.PARTITIONS) {
      await(partition + " to take a write", () -> recorder.hasTakenWriteSince(partition, now));
    }
  }

  boolean isStuck() {
    return stuck;
  }
}
