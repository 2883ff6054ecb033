package dev.lockstep.lab.compare;

import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.PartitionDriver;
import dev.lockstep.lab.history.PartitionRead;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.Capability;
import dev.lockstep.lab.host.Testbed;
import dev.lockstep.lab.host.Workspace;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** One scenario against one system, on a cluster of its own. */
public record Trial(Scenario scenario, SystemConfig system) {
  public TrialResult run(Workspace workspace) {
    for (Capability capabilities : scenario.capabilities()) {
      Optional<String> blocker = capabilities.blocker(workspace);
      if (blocker.isPresent()) {
        return TrialResult.without(this, TrialResult.Status.SKIPPED, blocker.get());
      }
    }
    try (var testbed = new Testbed(workspace, scenario + "." + system, scenario.capabilities());
        PartitionDriver driver = system.launch(testbed, scenario.brokerSettings())) {
      driver.createTopic(scenario.policy());
      return execute(testbed, driver);
    } catch (RuntimeException e) {
      workspace.checkOpen();
      String reason = Objects.requireNonNullElse(e.getMessage(), e.toString());
      return TrialResult.without(this, TrialResult.Status.INCONCLUSIVE, reason);
    }
  }

  /**
   * Lockstep guarantees a majority's acknowledgement through the loss of a minority of disks only.
   */
  boolean isCoveredByGuarantees() {
    return !system.isKafka()
        && !(scenario == Scenario.TWO_DISKS_LOST && system != SystemConfig.LOCKSTEP_ACKS_ALL);
  }

  private TrialResult execute(Testbed testbed, PartitionDriver driver) {
    var recorder = new Recorder(Map.of(PartitionDriver.PARTITION.topic(), scenario.policy()));
    var timeline = new Timeline(recorder);
    var nodes = new TrialCluster(testbed, driver, timeline);
    try (var client = new TrialClient(driver, recorder, nodes)) {
      nodes.awaitAllInSync();
      String leader = nodes.awaitLeaderAmong(Cluster.NODES.toArray(String[]::new));
      awaitServed(nodes, Cluster.NODES, client.write(100));

      scenario.execute(Script.of(nodes, client, timeline, leader));

      readCopies(nodes, client, recorder);
      if (!scenario.policy().compacted()) {
        nodes.captureEnd();
      }
    }
    return TrialResult.of(this, recorder.history(), timeline);
  }

  /** A last write proves that a replica serves all that it ever will. */
  private void readCopies(TrialCluster nodes, TrialClient client, Recorder recorder) {
    List<Long> last = client.write(1);
    if (scenario == Scenario.FROZEN_READER) {
      // A replica that never serves it is what this scenario looks for.
      nodes.within(
          Script.LONG_FAULT,
          () -> nodes.responsive().stream().allMatch(node -> nodes.serves(node, last)));
    } else {
      awaitServed(nodes, nodes.responsive(), last);
    }
    String leader = nodes.awaitLeaderAmong(Cluster.NODES.toArray(String[]::new));
    for (String node : nodes.responsive()) {
      PartitionRead.Scope scope =
          node.equals(leader) ? PartitionRead.Scope.LEADER : PartitionRead.Scope.REPLICA;
      recorder.add(
          new PartitionRead(node, scope, PartitionDriver.PARTITION, 0, nodes.served(node)));
    }
  }

  private static void awaitServed(TrialCluster nodes, List<String> holders, List<Long> ids) {
    for (String node : holders) {
      nodes.await(node + " to serve what was written", () -> nodes.serves(node, ids));
    }
  }
}
