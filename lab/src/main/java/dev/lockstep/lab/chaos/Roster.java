package dev.lockstep.lab.chaos;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.ReplicaCheck;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.lab.bank.Bank;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Rack;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.system.Cluster;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** The operator of a chaos run: adds and removes a node, and knows when a copy can be spared. */
final class Roster {
  static final String SPARE = "n4";

  private static final Duration WHOLE_PATIENCE = Duration.ofSeconds(20);
  private static final Duration START_PATIENCE = Duration.ofSeconds(60);
  private static final Duration EVICTION_PATIENCE = Duration.ofSeconds(10);

  private enum Spare {
    OUT,
    IN,
    /** It was asked to leave, though the answer may have been lost. */
    LEAVING
  }

  private final Rack rack;
  private final Lockstep client;
  private final Recorder recorder;
  private Spare spare = Spare.OUT;
  private boolean mayHideDamage;

  Roster(Rack rack, Lockstep client, Recorder recorder) {
    this.rack = rack;
    this.client = client;
    this.recorder = recorder;
  }

  /** Those that should be running. */
  List<String> nodes() {
    return spare == Spare.OUT
        ? Cluster.NODES
        : Stream.concat(Cluster.NODES.stream(), Stream.of(SPARE)).toList();
  }

  /** Says what it did; nothing if the cluster could not be asked. */
  String resize() {
    if (spare == Spare.OUT) {
      spare = Spare.IN;
      rack.process(SPARE).start();
      return SPARE + " joins";
    }
    try {
      spare = Spare.LEAVING;
      client.admin().decommission(SPARE);
      return SPARE + " leaves";
    } catch (LockstepException e) {
      return "";
    }
  }

  /** A node that has been decommissioned stops by itself, and says why. */
  void noteDeparture() {
    NodeProcess process = rack.process(SPARE);
    if (spare == Spare.LEAVING
        && process.crash().isPresent()
        && process.lastLogged("lockstep: ").contains("removed from its cluster")) {
      rack.wipe(SPARE);
      spare = Spare.OUT;
    }
  }

  boolean evict(String node) {
    return Waiting.within(EVICTION_PATIENCE, () -> client.admin().evict(node) != null);
  }

  /** Until the node has met a peer. One that never does fails the wait for progress. */
  void awaitUp(String node) {
    var unused =
        Waiting.within(
            START_PATIENCE,
            () -> {
              List<String> up =
                  client.admin().describeCluster().nodes().stream()
                      .filter(ClusterStatus.Node::up)
                      .map(ClusterStatus.Node::name)
                      .toList();
              return up.size() > 1 && up.contains(node);
            });
  }

  void noteDamaged(String node) {
    recorder.excuseDamage(node);
    mayHideDamage = true;
  }

  /** Whether every partition has, or soon gets, three sound replicas in sync. */
  boolean awaitWhole() {
    return Waiting.within(
        WHOLE_PATIENCE, () -> isWhole(client.admin().describeCluster()) && isVerified());
  }

  boolean isAsFounded() {
    try {
      ClusterStatus cluster = client.admin().describeCluster();
      return spare == Spare.OUT && isWhole(cluster) && cluster.moves().isEmpty();
    } catch (LockstepException e) {
      return false;
    }
  }

  /** One step towards a cluster of the first three nodes. Returns whether it is there. */
  boolean returnToFounders() {
    noteDeparture();
    if (spare != Spare.OUT) {
      resize();
    }
    return isAsFounded();
  }

  private static boolean isWhole(ClusterStatus cluster) {
    return cluster.underReplicatedPartitions() + cluster.damagedPartitions() == 0
        && cluster.nodes().stream()
            .allMatch(node -> node.up() && node.standing() != ClusterStatus.Standing.EVICTED);
  }

  private boolean isVerified() {
    mayHideDamage =
        mayHideDamage
            && !Stream.concat(Topics.PARTITIONS.stream(), Bank.partitions().stream())
                .flatMap(partition -> client.admin().verify(partition).stream())
                .allMatch(check -> check.finding() == ReplicaCheck.Finding.SOUND);
    return !mayHideDamage;
  }
}
