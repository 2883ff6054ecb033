package dev.lockstep.lab.chaos;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.chaos.ChaosRun.InjectedFault;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.history.HistoryEvent.Crash;
import dev.lockstep.lab.history.HistoryEvent.Outage;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Testbed;
import dev.lockstep.lab.workload.WorkloadTopics;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.StringJoiner;
import java.util.function.Consumer;

/** Injects faults and heals them. For one thread. */
final class Nemesis {
  /** Below a node's reserve, and so little that it gives up its ballast too. */
  private static final long FULL_DISK_BYTES = 30 << 20;

  private final Testbed testbed;
  private final Lockstep client;
  private final Recorder recorder;
  private final MembershipFaults membership;
  private final ClockFaults clocks;
  private final Set<String> down = new HashSet<>();
  private final Map<String, Long> silentSince = new HashMap<>();
  private final List<InjectedFault> injected = new ArrayList<>();
  private boolean partitioned;

  /** Whether every partition has been on the same three nodes throughout this episode. */
  private boolean membersAreFixed = true;

  /** The client should give up soon: it is used while there may be no cluster to speak of. */
  Nemesis(Testbed testbed, Lockstep client, Recorder recorder) {
    this.testbed = testbed;
    this.client = client;
    this.recorder = recorder;
    membership = new MembershipFaults(testbed, client, recorder);
    clocks = new ClockFaults(testbed, recorder);
  }

  /** The faults that took place. One may find its target dead already. */
  List<InjectedFault> injected() {
    return injected;
  }

  Optional<InjectedFault> inject(ChaosFault fault) {
    noteCrashes();
    if (fault.kind().losesACopy() && !membership.awaitHealthy()) {
      return Optional.empty();
    }
    membersAreFixed &= !fault.kind().losesACopy() && fault.kind() != ChaosFault.FaultType.RESIZE;
    List<String> eligible = fault.kind().losesACopy() ? Cluster.NODES : membership.nodes();
    String target =
        fault.atLeaderOf().flatMap(this::leaderOf).filter(eligible::contains).orElse(fault.node());
    long at = recorder.now();
    String hit = apply(fault.kind(), target, new SplittableRandom(fault.seed()));
    if (hit.isEmpty()) {
      return Optional.empty();
    }
    var done = new InjectedFault(at, fault.kind(), hit);
    injected.add(done);
    return Optional.of(done);
  }

  /** Says what was hit; nothing if the fault had no effect. */
  private String apply(ChaosFault.FaultType kind, String target, SplittableRandom random) {
    List<String> others = membership.nodes().stream().filter(node -> !node.equals(target)).toList();
    return switch (kind) {
      case KILL -> bringDown(List.of(target), this::kill);
      case KILL_ALL -> bringDown(membership.nodes(), this::kill);
      case POWER_CUT -> bringDown(List.of(target), testbed::cutPower);
      case POWER_CUT_ALL -> bringDown(membership.nodes(), testbed::cutPower);
      case TORN_TAIL -> {
        bringDown(List.of(target), this::kill);
        FileCorrupter.tearTail(testbed.workspace(), testbed.dataOf(target), random);
        yield target;
      }
      case PAUSE -> pause(target);
      case ISOLATE -> {
        partitioned = true;
        testbed.isolate(target);
        noteSilent(target);
        yield target;
      }
      case ONE_WAY_PARTITION ->
          random.nextBoolean() ? drop(List.of(target), others) : drop(others, List.of(target));
      case PARTIAL_PARTITION -> {
        List<String> one = List.of(others.get(random.nextInt(others.size())));
        yield drop(List.of(target), one) + ", " + drop(one, List.of(target));
      }
      case CLOCK_SKEW -> clocks.skewOne(target, random);
      case CLOCK_SKEW_SEVERAL -> clocks.skewSeveral(target, random);
      case MOVE_LEADERSHIP -> moveLeadership(random);
      case FULL_DISK -> {
        testbed.fillDisk(target, FULL_DISK_BYTES);
        yield target;
      }
      case RESIZE -> membership.resize();
      case WIPE -> bringDown(List.of(target), one -> testbed.wipe(target));
      case ROLL_BACK -> rollBack(target, others, random);
      case FLIP_BYTES -> {
        // Cleanly, so that every sync batch is sealed and the damage is not taken for a torn tail.
        bringDown(List.of(target), one -> testbed.process(target).stop());
        membership.noteDamaged(target);
        String file = FileCorrupter.flipBytes(testbed.workspace(), testbed.dataOf(target), random);
        yield file.isEmpty() ? "" : target + ", " + file;
      }
      case EVICT -> {
        bringDown(List.of(target), this::kill);
        yield membership.evict(target) ? target : "";
      }
    };
  }

  private String bringDown(List<String> nodes, Consumer<List<String>> how) {
    boolean anyUp = nodes.stream().anyMatch(node -> testbed.process(node).isUp());
    how.accept(nodes);
    down.addAll(nodes);
    nodes.forEach(this::noteSilent);
    return anyUp ? String.join(" ", nodes) : "";
  }

  private void noteSilent(String node) {
    silentSince.putIfAbsent(node, recorder.now());
  }

  private void kill(List<String> nodes) {
    nodes.forEach(node -> testbed.process(node).kill());
  }

  private String pause(String node) {
    if (!testbed.process(node).isResponsive()) {
      return "";
    }
    testbed.process(node).pause();
    noteSilent(node);
    return node;
  }

  private String drop(List<String> senders, List<String> receivers) {
    partitioned = true;
    senders.forEach(from -> receivers.forEach(to -> testbed.dropPackets(from, to)));
    return String.join(" ", senders) + " to " + String.join(" ", receivers);
  }

  /**
   * Puts the target back to a copy of its directory, and starts it, at times with another node down
   * so that its vote would count. Only a peer that has seen it since can tell, so no other fault
   * comes before they have met.
   */
  private String rollBack(String target, List<String> others, SplittableRandom random) {
    Path copy = testbed.copyData(target);
    Duration age = Duration.ofMillis(random.nextLong(2000, 5000));
    Uninterruptibles.sleepUninterruptibly(age);
    if (random.nextBoolean()) {
      testbed.process(target).stop();
    }
    testbed.restoreData(target, copy);
    String absent =
        random.nextBoolean()
            ? " with %s down"
                .formatted(
                    bringDown(List.of(others.get(random.nextInt(others.size()))), this::kill))
            : "";
    testbed.process(target).start();
    membership.awaitUp(target);
    return "%s by %s ms%s".formatted(target, age.toMillis(), absent);
  }

  /** Ends at the first refusal, since other faults may leave nobody to ask. */
  private String moveLeadership(SplittableRandom random) {
    var moved = new StringJoiner(", ");
    try {
      for (TopicPartition partition : WorkloadTopics.PARTITIONS) {
        String to = Cluster.NODES.get(random.nextInt(Cluster.NODES.size()));
        if (testbed.process(to).isResponsive() && !leaderOf(partition).orElse(to).equals(to)) {
          client.admin().transferLeader(partition, to);
          moved.add(partition.topic() + "-" + partition.partition() + " to " + to);
        }
      }
    } catch (LockstepException refused) {
      // What has moved so far counts.
    }
    return moved.toString();
  }

  private Optional<String> leaderOf(TopicPartition partition) {
    try {
      return Cluster.NODES.stream().anyMatch(node -> testbed.process(node).isResponsive())
          ? WorkloadTopics.describe(client, partition).leader()
          : Optional.empty();
    } catch (LockstepException e) {
      return Optional.empty();
    }
  }

  /** Ends every fault but one wrong clock, which a cluster must live with. */
  void heal() {
    noteCrashes();
    if (membersAreFixed) {
      Maps.filterKeys(silentSince, Cluster.NODES::contains)
          .forEach((node, since) -> recorder.add(new Outage(node, since, recorder.now())));
    }
    silentSince.clear();
    if (partitioned) {
      testbed.repairNetwork();
      partitioned = false;
    }
    testbed.unfillDisks();
    clocks.heal();
    for (String node : membership.nodes()) {
      NodeProcess process = testbed.process(node);
      if (down.remove(node)) {
        process.start();
      } else if (!process.isResponsive()) {
        process.resume();
      }
    }
  }

  /** Call between episodes. */
  void checkMembership() {
    membersAreFixed = membersAreFixed || membership.hasOnlySeeds();
  }

  MembershipFaults membership() {
    return membership;
  }

  void noteCrashes() {
    membership.noteDeparture();
    down.retainAll(membership.nodes());
    for (String node : membership.nodes()) {
      Optional<String> crash = testbed.process(node).crash();
      if (crash.isPresent()) {
        recorder.add(new Crash(crash.get()));
        bringDown(List.of(node), this::kill);
      }
    }
  }
}
