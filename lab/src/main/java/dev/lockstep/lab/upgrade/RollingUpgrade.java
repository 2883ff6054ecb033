package dev.lockstep.lab.upgrade;

import com.google.common.collect.ImmutableMap;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.lab.chaos.CheckedLoad;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.compare.Timeline;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Rack;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.rig.Rig;
import dev.lockstep.lab.system.Cluster;
import dev.lockstep.lab.system.LockstepCluster;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * One run: three nodes of an earlier release are replaced one by one, under a chaos run's load and
 * checkers. In each mixed state, both releases take a turn at leading every partition.
 */
public final class RollingUpgrade {
  /** So that each release snapshots, and compares its digests with the other's, many times. */
  private static final ImmutableMap<String, String> TUNING =
      ImmutableMap.of(
          "snapshot-interval", "2MiB", "digest-interval", "3s", "raft-log-retention", "1MiB");

  private static final String PROBE = "probe";

  /**
   * What came of it.
   *
   * @param violations by the name of the check
   */
  public record Result(
      List<Timeline.Event> steps,
      History history,
      long restoredRecords,
      Map<String, List<String>> violations) {
    public boolean passed() {
      return violations.values().stream().allMatch(List::isEmpty);
    }
  }

  private final Workspace workspace;
  private final Path earlierLauncher;
  private final Duration turn;
  private final Consumer<String> tell;
  private final Launchers launchers;
  private final List<Timeline.Event> steps = new ArrayList<>();

  /**
   * @param turn for how long a node leads everything
   */
  public RollingUpgrade(
      Workspace workspace, Path earlierLauncher, Duration turn, Consumer<String> tell) {
    this.workspace = workspace;
    this.earlierLauncher = earlierLauncher;
    this.turn = turn;
    this.tell = tell;
    launchers = new Launchers(workspace, workspace.newDirectory("launchers"));
  }

  public Result run(long seed) {
    Cluster.NODES.forEach(node -> launchers.point(node, earlierLauncher));
    EarlierBackup backup;
    History history;
    try (var rack = new Rack(workspace, "lockstep", Set.of());
        LockstepCluster cluster = LockstepCluster.startWith(launchers::of, rack, Rig.JVM, TUNING);
        var load = new CheckedLoad(workspace, cluster, new SplittableRandom(seed))) {
      Lockstep client = load.newClient();
      note(load, "Three nodes of the earlier release take the load");
      Uninterruptibles.sleepUninterruptibly(turn);
      load.await("the groups to commit", () -> EarlierBackup.hasOffsetsToTake(client));
      note(load, "The earlier release takes a backup");
      backup = new EarlierBackup(workspace, earlierLauncher, cluster.servers(), client);
      replaceAll(cluster, load, client.admin());
      note(load, "Reading every replica");
      history = load.finish();
    }
    var violations = new LinkedHashMap<String, List<String>>();
    for (Checker checker : Checker.values()) {
      violations.put(checker.toString(), checker.violations(history));
    }
    tell.accept("Each release restores the backup into new nodes");
    EarlierBackup.Restored expected = backup.restoreWith(earlierLauncher);
    EarlierBackup.Restored restored = backup.restoreWith(LockstepCluster.launcher());
    violations.put("backup-differs", restored.differencesFrom(expected));
    return new Result(steps, history, restored.recordCount(), violations);
  }

  private void replaceAll(LockstepCluster cluster, CheckedLoad load, Admin admin) {
    cluster.create(NewTopic.named(PROBE));
    String last = Cluster.NODES.get(Cluster.NODES.size() - 1);
    for (NodeProcess node : cluster.nodes()) {
      note(load, node.name() + " is replaced");
      node.stop();
      launchers.point(node.name(), LockstepCluster.launcher());
      node.start();
      load.await(node.name() + " to be in sync again", () -> isWhole(admin.describeCluster()));
      if (node.name().equals(last)) {
        load.await("the new commands to be taken", () -> takesNewCommands(admin));
      }
      note(load, "New commands are " + (takesNewCommands(admin) ? "taken" : "refused"));
      lead(load, admin, node.name(), "new");
      if (!node.name().equals(last)) {
        lead(load, admin, last, "earlier");
      }
    }
  }

  private void lead(CheckedLoad load, Admin admin, String node, String release) {
    note(load, "%s, of the %s release, leads every partition".formatted(node, release));
    load.await(
        node + " to lead every partition",
        () -> {
          // Each waits for an election, so all are asked for at once.
          CompletableFuture.allOf(
                  CheckedLoad.partitions().stream()
                      .map(
                          partition ->
                              CompletableFuture.runAsync(
                                  () -> admin.transferLeader(partition, node),
                                  task -> new Thread(task).start()))
                      .toArray(CompletableFuture[]::new))
              .join();
          return true;
        });
    Uninterruptibles.sleepUninterruptibly(turn);
    load.checkReplicas();
  }

  private static boolean isWhole(ClusterStatus cluster) {
    return cluster.underReplicatedPartitions() == 0
        && cluster.nodes().stream().allMatch(ClusterStatus.Node::up);
  }

  /** Tries one of the latest level, on a topic that nothing else uses. */
  private static boolean takesNewCommands(Admin admin) {
    try {
      admin.setReplicas(PROBE, 2);
      return true;
    } catch (LockstepException e) {
      if (e.reason() != Reason.UPGRADE_NEEDED) {
        throw e;
      }
      return false;
    }
  }

  private void note(CheckedLoad load, String step) {
    steps.add(new Timeline.Event(load.now(), step));
    tell.accept(step);
  }
}
