package dev.lockstep.lab.workload;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.HistoryEvent.Wait;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.concurrent.Callable;

/** Waits for what a cluster without faults must do, and records whether it did. */
public final class LivenessMonitor {
  private static final Duration TIMEOUT = Duration.ofSeconds(90);

  /** Once one thing has not happened, the rest need not take as long to fail. */
  private static final Duration TIMEOUT_AFTER_FAILURE = Duration.ofSeconds(2);

  private final Workspace workspace;
  private final Recorder recorder;
  private boolean stuck;

  LivenessMonitor(Workspace workspace, Recorder recorder) {
    this.workspace = workspace;
    this.recorder = recorder;
  }

  public boolean await(String what, Callable<Boolean> condition) {
    long from = recorder.now();
    boolean happened =
        Waiting.within(
            stuck ? TIMEOUT_AFTER_FAILURE : TIMEOUT,
            () -> {
              workspace.checkOpen();
              return condition.call();
            });
    recorder.add(new Wait(what, from, recorder.now(), happened));
    stuck |= !happened;
    return happened;
  }

  public void awaitWrites() {
    long now = recorder.now();
    for (TopicPartition partition : WorkloadTopics.PARTITIONS) {
      await(partition + " to take a write", () -> recorder.hasAcknowledgedSince(partition, now));
    }
  }

  public boolean isStuck() {
    return stuck;
  }
}
