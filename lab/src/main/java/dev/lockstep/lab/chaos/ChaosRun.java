package dev.lockstep.lab.chaos;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.lab.check.CheckResult;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.host.Capability;
import dev.lockstep.lab.host.Testbed;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.workload.CheckedWorkload;
import dev.lockstep.lab.workload.LivenessMonitor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/** One run: a seed's faults against real nodes, under load, and then every checker. */
public record ChaosRun(long seed, Duration duration) {
  /** So that snapshots, purging, reclaiming and scrubbing all happen many times in a short run. */
  private static final ImmutableMap<String, String> TUNING =
      ImmutableMap.of(
          "snapshot-interval", "2MiB", "digest-interval", "5s", "scrub-interval", "20s");

  /** With the first, a node that was away catches up by transfer; with the last, from the log. */
  private static final ImmutableList<String> RAFT_LOG_RETENTION =
      ImmutableList.of("1MiB", "8MiB", "1GiB");

  private static final Duration CLIENT_TIMEOUT = Duration.ofSeconds(3);

  /** A fault that took effect. Its components are fields of results.json. */
  public record InjectedFault(long atMs, ChaosFault.FaultType kind, String target) {
    @Override
    public String toString() {
      return kind + ": " + target;
    }
  }

  /**
   * What came of it.
   *
   * @param skipped why some kinds of fault were left out
   */
  public record ChaosResult(
      ChaosRun run,
      List<String> skipped,
      List<InjectedFault> faults,
      History history,
      List<CheckResult> checks) {}

  public Map<String, String> nodeSettings() {
    var settings = new TreeMap<>(TUNING);
    settings.put(
        "raft-log-retention",
        RAFT_LOG_RETENTION.get(Math.floorMod(seed, RAFT_LOG_RETENTION.size())));
    return settings;
  }

  public ChaosResult run(Workspace workspace, Consumer<String> progress) {
    var capabilities = EnumSet.noneOf(Capability.class);
    var skipped = new ArrayList<String>();
    for (Capability wanted : Capability.values()) {
      wanted.blocker(workspace).ifPresentOrElse(skipped::add, () -> capabilities.add(wanted));
    }
    skipped.forEach(reason -> progress.accept("Skipped: " + reason));
    try (var testbed = new Testbed(workspace, "lockstep", capabilities);
        var cluster =
            LockstepCluster.forFaults(
                testbed, nodeSettings(), List.of(MembershipFaults.SPARE), /* withKafka= */ true);
        var load =
            new CheckedWorkload(
                workspace, cluster, cluster.clientBuilder().timeout(CLIENT_TIMEOUT), seed)) {
      load.addKafkaClients(cluster.kafka());
      var nemesis = new Nemesis(testbed, load.newClient(), load.recorder());
      load.liveness().awaitWrites();
      injectFaults(new FaultGenerator(seed, capabilities), nemesis, load.liveness(), progress);
      progress.accept("Healed. Reading every replica.");
      load.liveness()
          .await("the three seeds to have all replicas again", nemesis.membership()::shrinkToSeeds);
      load.finish();
      nemesis.noteCrashes();
      History history = load.recorder().history();
      return new ChaosResult(this, skipped, nemesis.injected(), history, Checker.checkAll(history));
    }
  }

  private void injectFaults(
      FaultGenerator generator,
      Nemesis nemesis,
      LivenessMonitor liveness,
      Consumer<String> progress) {
    long endNanos = System.nanoTime() + duration.toNanos();
    while (System.nanoTime() - endNanos < 0 && !liveness.isStuck()) {
      FaultGenerator.Episode episode = generator.next();
      for (ChaosFault fault : episode.faults()) {
        nemesis.inject(fault).map(InjectedFault::toString).ifPresent(progress);
        Uninterruptibles.sleepUninterruptibly(episode.gap());
      }
      nemesis.heal();
      if (episode.awaitsRecovery()) {
        liveness.awaitWrites();
      }
      Uninterruptibles.sleepUninterruptibly(episode.quietTime());
      nemesis.checkMembership();
    }
  }
}
