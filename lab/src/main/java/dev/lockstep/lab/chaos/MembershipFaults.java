package dev.lockstep.lab.chaos;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.ReplicaCheck;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Testbed;
import dev.lockstep.lab.support.Waiting;
import dev.lockstep.lab.workload.CheckedWorkload;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** The operator of a chaos run: adds and removes a node, and knows when a copy can be spared. */
final class MembershipFaults {
  static final String SPARE = "n4";

  private static final Duration HEALTHY_TIMEOUT = Duration.ofSeconds(20);
  private static final Duration START_TIMEOUT = Duration.ofSeconds(60);
  private static final Duration EVICTION_TIMEOUT = Duration.ofSeconds(10);

  private enum Spare {
    OUT,
    IN,
    /** It was asked to leave, though the answer may have been lost. */
    LEAVING
  }

  private final Testbed testbed;
  private final Lockstep client;
  private final Recorder recorder;
  private Spare spare = Spare.OUT;
  private boolean mayHideDamage;

  MembershipFaults(Testbed testbed, Lockstep client, Recorder recorder) {
    this.testbed = testbed;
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
      testbed.process(SPARE).start();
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
    NodeProcess process = testbed.process(SPARE);
    if (spare == Spare.LEAVING
        && process.crash().isPresent()
        && process.lastLogged("lockstep: ").contains("removed from its cluster")) {
      testbed.wipe(SPARE);
      spare = Spare.OUT;
    }
  }

  boolean evict(String node) {
    return Waiting.within(EVICTION_TIMEOUT, () -> client.admin().evict(node) != null);
  }

  /** Until the node has met a peer. One that never does fails the wait for progress. */
  void awaitUp(String node) {
    Waiting.within(START_TIMEOUT, () -> hasMetPeer(node));
  }

  private boolean hasMetPeer(String node) {
    var up =
        client.admin().describeCluster().nodes().stream().filter(ClusterStatus.Node::up).toList();
    return up.size() > 1 && up.stream().anyMatch(member -> member.name().equals(node));
  }

  void noteDamaged(String node) {
    recorder.expectDamage(node);
    mayHideDamage = true;
  }

  /** Whether every partition has, or soon gets, three intact replicas in sync. */
  boolean awaitHealthy() {
    return Waiting.within(
        HEALTHY_TIMEOUT, () -> isHealthy(client.admin().describeCluster()) && isVerified());
  }

  boolean hasOnlySeeds() {
    try {
      ClusterStatus cluster = client.admin().describeCluster();
      return spare == Spare.OUT && isHealthy(cluster) && cluster.moves().isEmpty();
    } catch (LockstepException e) {
      return false;
    }
  }

  /** One step towards a cluster of the first three nodes. Returns whether it is there. */
  boolean shrinkToSeeds() {
    noteDeparture();
    if (spare != Spare.OUT) {
      resize();
    }
    return hasOnlySeeds();
  }

  private static boolean isHealthy(ClusterStatus cluster) {
    return cluster.underReplicatedPartitions() + cluster.damagedPartitions() == 0
        && cluster.nodes().stream()
            .allMatch(node -> node.up() && node.standing() != ClusterStatus.Standing.EVICTED);
  }

  private boolean isVerified() {
    mayHideDamage =
        mayHideDamage
            && !CheckedWorkload.partitions().stream()
                .flatMap(partition -> client.admin().verify(partition).stream())
                .allMatch(check -> check.finding() == ReplicaCheck.Finding.SOUND);
    return !mayHideDamage;
  }
}
