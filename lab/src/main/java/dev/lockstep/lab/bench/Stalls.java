package dev.lockstep.lab.bench;

import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.load.Schedule;
import dev.lockstep.lab.load.Sender;
import dev.lockstep.lab.load.Values;
import dev.lockstep.lab.system.Goal;
import dev.lockstep.lab.system.Topic;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** How long a steady writer to one partition waits when a node is killed or frozen under it. */
record Stalls(boolean ofLeader) implements Experiment {
  private static final int PER_SECOND = 500;
  private static final Duration LEAD_IN = Duration.ofMillis(500);

  /**
   * The fault lasts until a record due this long after it is acknowledged, however long that is.
   */
  private static final Duration MIN_FAULT = Duration.ofSeconds(3);

  @Override
  public List<Workload> yields() {
    return ofLeader
        ? List.of(Workload.FAILOVER, Workload.FAILOVER_KILL, Workload.FAILOVER_STOP)
        : List.of(Workload.SLOW_FOLLOWER);
  }

  @Override
  public Needs needs() {
    return Needs.PROCESSES;
  }

  @Override
  public Map<Workload, Double> measure(Run run) {
    double frozen = longestWait(run, NodeProcess::pause, NodeProcess::resume);
    if (!ofLeader) {
      return Map.of(Workload.SLOW_FOLLOWER, frozen);
    }
    double killed = longestWait(run, NodeProcess::kill, NodeProcess::start);
    return Map.of(
        Workload.FAILOVER, Math.max(killed, frozen),
        Workload.FAILOVER_KILL, killed,
        Workload.FAILOVER_STOP, frozen);
  }

  private double longestWait(Run run, Consumer<NodeProcess> fault, Consumer<NodeProcess> heal) {
    try (Topic topic = run.readyTopic(1);
        var sender = new Sender(topic, Goal.FAILOVER, Values.KIBIBYTE)) {
      sender.spread(1);
      NodeProcess victim =
          run.cluster().node(topic.replicasOfFirstPartition().get(ofLeader ? 0 : 1));
      var schedule = new Schedule(System.nanoTime(), PER_SECOND);
      long faultAt = schedule.startNanos() + LEAD_IN.toNanos();
      CompletableFuture<Void> struck =
          CompletableFuture.runAsync(
              () -> fault.accept(victim),
              CompletableFuture.delayedExecutor(LEAD_IN.toMillis(), TimeUnit.MILLISECONDS));
      var longest = new AtomicLong();
      var acknowledgedPastFault = new AtomicLong();
      sender.pace(
          schedule,
          () ->
              acknowledgedPastFault.get() < MIN_FAULT.toNanos()
                  && System.nanoTime() - faultAt < Waiting.PATIENCE.toNanos(),
          (due, now) -> {
            if (now - faultAt >= 0) {
              longest.accumulateAndGet(now - due, Math::max);
              acknowledgedPastFault.accumulateAndGet(due - faultAt, Math::max);
            }
          });
      struck.join();
      heal.accept(victim);
      topic.awaitReplicated();
      sender.readBack();
      return Experiment.millis(longest.get());
    }
  }
}
