package dev.lockstep.lab.bench;

import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.load.Schedule;
import dev.lockstep.lab.load.Sender;
import dev.lockstep.lab.load.Values;
import dev.lockstep.lab.system.Goal;
import dev.lockstep.lab.system.Topic;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/** How long a steady writer waits while each node is stopped by SIGTERM, and comes back in sync. */
final class RollingRestart implements Experiment {
  private static final int PARTITIONS = 12;
  private static final int PER_SECOND = 500;

  @Override
  public List<Workload> yields() {
    return List.of(Workload.ROLLING_RESTART);
  }

  @Override
  public Needs needs() {
    return Needs.PROCESSES;
  }

  @Override
  public Map<Workload, Double> measure(Run run) {
    try (Topic topic = run.readyTopic(PARTITIONS);
        var sender = new Sender(topic, Goal.FAILOVER, Values.KIBIBYTE)) {
      sender.spread(1);
      CompletableFuture<Void> restarts =
          CompletableFuture.runAsync(
              () -> run.cluster().nodes().forEach(node -> restart(node, topic)),
              task -> new Thread(task, "restarts").start());
      var longest = new AtomicLong();
      sender.pace(
          new Schedule(System.nanoTime(), PER_SECOND),
          () -> !restarts.isDone(),
          (due, now) -> longest.accumulateAndGet(now - due, Math::max));
      restarts.join();
      topic.awaitReplicated();
      sender.readBack();
      return Map.of(Workload.ROLLING_RESTART, Experiment.millis(longest.get()));
    }
  }

  private static void restart(NodeProcess node, Topic topic) {
    node.stop();
    node.start();
    topic.awaitInSync();
  }
}
