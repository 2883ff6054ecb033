package dev.lockstep.lab.bench;

import static dev.lockstep.lab.bench.Experiment.Type.FAULT;

import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** How long a steady writer waits when nodes are killed, frozen or restarted under it. */
final class Stalls {
  static final Experiment FOLLOWER =
      new Experiment(FAULT, Stalls::slowFollower, Workload.SLOW_FOLLOWER);
  static final Experiment LEADER =
      new Experiment(
          FAULT,
          Stalls::failover,
          Workload.FAILOVER,
          Workload.FAILOVER_KILL,
          Workload.FAILOVER_STOP);
  static final Experiment ROLLING_RESTART =
      new Experiment(FAULT, Stalls::rollingRestart, Workload.ROLLING_RESTART);

  private static final int PER_SECOND = 500;
  private static final Duration LEAD_IN = Duration.ofMillis(500);

  /**
   * The fault lasts until a record due this long after it is acknowledged, however long that is.
   */
  private static final Duration MIN_FAULT = Duration.ofSeconds(3);

  private Stalls() {}

  private static void slowFollower(Run run) {
    run.reportMillis(
        Workload.SLOW_FOLLOWER, longestWait(run, 1, NodeProcess::pause, NodeProcess::resume));
  }

  private static void failover(Run run) {
    long frozen = longestWait(run, 0, NodeProcess::pause, NodeProcess::resume);
    long killed = longestWait(run, 0, NodeProcess::kill, NodeProcess::start);
    run.reportMillis(Workload.FAILOVER, Math.max(killed, frozen));
    run.reportMillis(Workload.FAILOVER_KILL, killed);
    run.reportMillis(Workload.FAILOVER_STOP, frozen);
  }

  /** On one partition, whose replica 0 is its leader. */
  private static long longestWait(
      Run run, int replica, Consumer<NodeProcess> fault, Consumer<NodeProcess> heal) {
    try (Topic topic = run.readyTopic(1);
        var sender = new Sender(topic, ProducerProfile.FAILOVER, Payloads.KIBIBYTE)) {
      sender.spread(1);
      NodeProcess target = run.cluster().node(topic.replicasOfFirstPartition().get(replica));
      var schedule = new SendSchedule(System.nanoTime(), PER_SECOND);
      long faultAt = schedule.startNanos() + LEAD_IN.toNanos();
      CompletableFuture<Void> injected =
          CompletableFuture.runAsync(
              () -> fault.accept(target),
              CompletableFuture.delayedExecutor(LEAD_IN.toMillis(), TimeUnit.MILLISECONDS));
      var longest = new AtomicLong();
      var acknowledgedPastFault = new AtomicLong();
      sender.pace(
          schedule,
          () ->
              acknowledgedPastFault.get() < MIN_FAULT.toNanos()
                  && System.nanoTime() - faultAt < Waiting.TIMEOUT.toNanos(),
          (due, now) -> {
            if (now - faultAt >= 0) {
              longest.accumulateAndGet(now - due, Math::max);
              acknowledgedPastFault.accumulateAndGet(due - faultAt, Math::max);
            }
          });
      injected.join();
      heal.accept(target);
      topic.awaitReplicated();
      sender.readBack();
      return longest.get();
    }
  }

  /** Each node in turn gets SIGTERM, and comes back in sync. */
  private static void rollingRestart(Run run) {
    try (Topic topic = run.readyTopic(12);
        var sender = new Sender(topic, ProducerProfile.FAILOVER, Payloads.KIBIBYTE)) {
      sender.spread(1);
      CompletableFuture<Void> restarts = Background.run("restarts", () -> restartEach(run, topic));
      var longest = new AtomicLong();
      sender.pace(
          new SendSchedule(System.nanoTime(), PER_SECOND),
          () -> !restarts.isDone(),
          (due, now) -> longest.accumulateAndGet(now - due, Math::max));
      restarts.join();
      topic.awaitReplicated();
      sender.readBack();
      run.reportMillis(Workload.ROLLING_RESTART, longest.get());
    }
  }

  private static void restartEach(Run run, Topic topic) {
    for (NodeProcess node : run.cluster().nodes()) {
      node.stop();
      node.start();
      topic.awaitInSync();
    }
  }
}
