package dev.lockstep.lab.upgrade;

import com.google.common.collect.ImmutableMap;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.lab.check.CheckResult;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.compare.Timeline;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.HistoryEvent.Crash;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Testbed;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.workload.CheckedWorkload;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/**
 * One run: three nodes of an earlier release are replaced one by one, under a chaos run's load and
 * checkers. In each mixed state, both releases take a turn at leading every partition. Once the
 * last is replaced, Kafka's clients write and read too.
 */
public final class RollingUpgrade {
  /** So that each release snapshots, and compares its digests with the other's, many times. */
  private static final ImmutableMap<String, String> TUNING =
      ImmutableMap.of(
          "snapshot-interval", "2MiB", "digest-interval", "3s", "raft-log-retention", "1MiB");

  private static final String PROBE = "probe";

  /** What came of it. */
  public record UpgradeResult(
      List<Timeline.Intervention> steps,
      History history,
      long restoredRecords,
      List<CheckResult> checks) {}

  private final Workspace workspace;
  private final Path earlierLauncher;
  private final Duration turn;
  private final Consumer<String> progress;

  /** Has a symbolic link for each node, to the launcher that its next start runs. */
  private final Path links;

  private final List<Timeline.Intervention> steps = new ArrayList<>();

  /**
   * @param turn for how long a node leads everything
   */
  public RollingUpgrade(
      Workspace workspace, Path earlierLauncher, Duration turn, Consumer<String> progress) {
    this.workspace = workspace;
    this.earlierLauncher = earlierLauncher;
    this.turn = turn;
    this.progress = progress;
    links = workspace.newDirectory("launchers");
  }

  public UpgradeResult run(long seed) {
    Cluster.NODES.forEach(node -> link(node, earlierLauncher));
    EarlierBackup backup;
    History history;
    try (var testbed = new Testbed(workspace, "lockstep", Set.of());
        var cluster = LockstepCluster.ofAnyRelease(testbed, TUNING, links::resolve);
        var load = new CheckedWorkload(workspace, cluster, cluster.clientBuilder(), seed)) {
      Lockstep client = load.newClient();
      note(load, "Three nodes of the earlier release take the load");
      Uninterruptibles.sleepUninterruptibly(turn);
      load.liveness().await("the groups to commit", () -> EarlierBackup.hasOffsetsToTake(client));
      note(load, "The earlier release takes a backup");
      backup = new EarlierBackup(workspace, earlierLauncher, cluster.servers(), client);
      replaceAll(cluster, load, client.admin());
      note(load, "Reading every replica");
      load.finish();
      cluster.nodes().forEach(node -> node.crash().map(Crash::new).ifPresent(load.recorder()::add));
      history = load.recorder().history();
    }

    progress.accept("Each release restores the backup into new nodes");
    EarlierBackup.Restored expected = backup.restoreWith(earlierLauncher);
    EarlierBackup.Restored restored = backup.restoreWith(LockstepCluster.LAUNCHER);
    var checks = new ArrayList<>(Checker.checkAll(history));
    checks.add(
        new CheckResult(
            "backup-differs",
            "The releases restore a backup differently",
            restored.differencesFrom(expected)));
    return new UpgradeResult(steps, history, restored.recordCount(), checks);
  }

  private void link(String node, Path launcher) {
    workspace.run("ln", "-sfn", launcher.toString(), links.resolve(node).toString());
  }

  private void replaceAll(LockstepCluster cluster, CheckedWorkload load, Admin admin) {
    cluster.create(NewTopic.named(PROBE));
    String last = Cluster.NODES.get(Cluster.NODES.size() - 1);
    for (NodeProcess node : cluster.nodes()) {
      note(load, node.name() + " is replaced");
      node.stop();
      link(node.name(), LockstepCluster.LAUNCHER);
      cluster.serveKafkaOn(node);
      node.start();
      load.liveness()
          .await(node.name() + " to be in sync again", () -> isHealthy(admin.describeCluster()));
      if (node.name().equals(last)) {
        load.liveness().await("the new commands to be taken", () -> takesNewCommands(admin));
        note(load, "Kafka's clients join the load");
        load.addKafkaClients(cluster.kafka());
      }
      note(load, "New commands are " + (takesNewCommands(admin) ? "taken" : "refused"));
      lead(load, admin, node.name(), "new");
      if (!node.name().equals(last)) {
        lead(load, admin, last, "earlier");
      }
    }
  }

  private void lead(CheckedWorkload load, Admin admin, String node, String release) {
    note(load, "%s, of the %s release, leads every partition".formatted(node, release));
    load.liveness()
        .await(
            node + " to lead every partition",
            () -> {
              // Each waits for an election, so all are asked for at once.
              Background.forEach(
                  "transfer", CheckedWorkload.partitions(), p -> admin.transferLeader(p, node));
              return true;
            });
    Uninterruptibles.sleepUninterruptibly(turn);
    load.checkReplicas();
  }

  private static boolean isHealthy(ClusterStatus cluster) {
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

  private void note(CheckedWorkload load, String step) {
    steps.add(new Timeline.Intervention(load.recorder().now(), step));
    progress.accept(step);
  }
}
