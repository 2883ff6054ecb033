package dev.lockstep.lab.compare;

import static java.util.stream.Collectors.toSet;

import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.Reading;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.Equipment;
import dev.lockstep.lab.host.Rack;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.rig.Rig;
import dev.lockstep.lab.rig.Setup;
import dev.lockstep.lab.system.Cluster;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** One scenario against one system, on a cluster of its own. */
public record Trial(Scenario scenario, Setup setup) {
  public Result run(Workspace workspace) {
    for (Equipment equipment : scenario.equipment()) {
      Optional<String> obstacle = equipment.obstacle(workspace);
      if (obstacle.isPresent()) {
        return Result.without(this, Result.Status.SKIPPED, obstacle.get());
      }
    }
    try (var rack = new Rack(workspace, scenario + "." + setup, scenario.equipment());
        Rig rig = setup.launch(rack, scenario.brokerSettings())) {
      rig.createTopic(scenario.policy());
      return play(rack, rig);
    } catch (RuntimeException e) {
      workspace.checkOpen();
      return Result.without(
          this,
          Result.Status.INCONCLUSIVE,
          Objects.requireNonNullElse(e.getMessage(), e.toString()));
    }
  }

  /**
   * Lockstep promises a majority's acknowledgement through the loss of a minority of disks only.
   */
  boolean isUnderLockstepsPromises() {
    return !setup.isKafka() && !(scenario == Scenario.TWO_DISKS_LOST && setup == Setup.LOCKSTEP);
  }

  private Result play(Rack rack, Rig rig) {
    var recorder = new Recorder(Map.of(Rig.PARTITION.topic(), scenario.policy()));
    var timeline = new Timeline(recorder);
    var nodes = new Nodes(rack, rig, timeline);
    try (var client = new Client(rig, recorder, nodes)) {
      nodes.awaitAllInSync();
      String leader = nodes.awaitLeaderAmong(Cluster.NODES.toArray(String[]::new));
      awaitServed(nodes, Cluster.NODES, client.write(100));

      scenario.play(new Script(nodes, client, timeline, recorder, leader));

      readCopies(nodes, client, recorder);
      if (!scenario.policy().compacted()) {
        nodes.drawEnd();
      }
    }
    return Result.of(this, recorder.history(), timeline);
  }

  /** A last write proves that a replica serves all that it ever will. */
  private void readCopies(Nodes nodes, Client client, Recorder recorder) {
    List<Long> last = client.write(1);
    if (scenario == Scenario.FROZEN_READER) {
      // A replica that never serves it is what this scenario looks for.
      nodes.within(
          Script.LONG_FAULT,
          () -> nodes.awake().stream().allMatch(node -> serves(nodes, node, last)));
    } else {
      awaitServed(nodes, nodes.awake(), last);
    }
    String leader = nodes.awaitLeaderAmong(Cluster.NODES.toArray(String[]::new));
    for (String node : nodes.awake()) {
      Reading.Kind kind = node.equals(leader) ? Reading.Kind.LEADER : Reading.Kind.REPLICA;
      recorder.add(new Reading(node, kind, Rig.PARTITION, 0, nodes.served(node)));
    }
  }

  private static void awaitServed(Nodes nodes, List<String> holders, List<Long> ids) {
    for (String node : holders) {
      nodes.await(node + " to serve what was written", () -> serves(nodes, node, ids));
    }
  }

  private static boolean serves(Nodes nodes, String node, List<Long> ids) {
    return nodes.served(node).stream().map(Entry::id).collect(toSet()).containsAll(ids);
  }
}
