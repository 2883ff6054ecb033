package dev.lockstep.lab.chaos;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Rack;
import dev.lockstep.lab.system.Cluster;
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

/** Inflicts faults and heals them. For one thread. */
final class Nemesis {
  /** Below a node's reserve, and so little that it gives up its ballast too. */
  private static final long FULL_DISK_BYTES = 30 << 20;

  private final Rack rack;
  private final Lockstep client;
  private final Recorder recorder;
  private final Roster roster;
  private final ClockFaults clocks;
  private final Set<String> down = new HashSet<>();
  private final Map<String, Long> silentSince = new HashMap<>();
  private final List<Chaos.Blow> blows = new ArrayList<>();
  private boolean partitioned;

  /** Whether every partition has been on the same three nodes throughout this episode. */
  private boolean membersAreFixed = true;

  /** The client should give up soon: it is used while there may be no cluster to speak of. */
  Nemesis(Rack rack, Lockstep client, Recorder recorder) {
    this.rack = rack;
    this.client = client;
    this.recorder = recorder;
    roster = new Roster(rack, client, recorder);
    clocks = new ClockFaults(rack, recorder);
  }

  /** The faults that took place. One may find its victim dead already. */
  List<Chaos.Blow> blows() {
    return blows;
  }

  Optional<Chaos.Blow> inflict(Fault fault) {
    noteCrashes();
    if (fault.kind().costsACopy() && !roster.awaitWhole()) {
      return Optional.empty();
    }
    membersAreFixed &= !fault.kind().costsACopy() && fault.kind() != Fault.Kind.RESIZE;
    List<String> eligible = fault.kind().costsACopy() ? Cluster.NODES : roster.nodes();
    String victim =
        fault.atLeaderOf().flatMap(this::leaderOf).filter(eligible::contains).orElse(fault.node());
    long at = recorder.now();
    Optional<Chaos.Blow> blow =
        Optional.of(strike(fault.kind(), victim, new SplittableRandom(fault.dice())))
            .filter(target -> !target.isEmpty())
            .map(target -> new Chaos.Blow(at, fault.kind(), target));
    blow.ifPresent(blows::add);
    return blow;
  }

  /** Says what was hit; nothing if the fault had no effect. */
  private String strike(Fault.Kind kind, String victim, SplittableRandom dice) {
    List<String> others = roster.nodes().stream().filter(node -> !node.equals(victim)).toList();
    return switch (kind) {
      case KILL -> bringDown(List.of(victim), this::kill);
      case KILL_ALL -> bringDown(roster.nodes(), this::kill);
      case POWER_CUT -> bringDown(List.of(victim), rack::cutPower);
      case POWER_CUT_ALL -> bringDown(roster.nodes(), rack::cutPower);
      case TORN_TAIL -> {
        bringDown(List.of(victim), this::kill);
        Vandal.tearTail(rack.workspace(), rack.dataOf(victim), dice);
        yield victim;
      }
      case PAUSE -> pause(victim);
      case ISOLATE -> {
        partitioned = true;
        rack.isolate(victim);
        noteSilent(victim);
        yield victim;
      }
      case ONE_WAY_PARTITION ->
          dice.nextBoolean() ? drop(List.of(victim), others) : drop(others, List.of(victim));
      case PARTIAL_PARTITION -> {
        List<String> one = List.of(others.get(dice.nextInt(others.size())));
        yield drop(List.of(victim), one) + ", " + drop(one, List.of(victim));
      }
      case CLOCK_SKEW -> clocks.skewOne(victim, dice);
      case CLOCK_SKEW_SEVERAL -> clocks.skewSeveral(victim, dice);
      case MOVE_LEADERSHIP -> moveLeadership(dice);
      case FULL_DISK -> {
        rack.fillDisk(victim, FULL_DISK_BYTES);
        yield victim;
      }
      case RESIZE -> roster.resize();
      case WIPE -> bringDown(List.of(victim), one -> rack.wipe(victim));
      case ROLL_BACK -> rollBack(victim, others, dice);
      case FLIP_BYTES -> {
        // Cleanly, so that every round is sealed and the damage is not taken for a torn tail.
        bringDown(List.of(victim), one -> rack.process(victim).stop());
        roster.noteDamaged(victim);
        String file = Vandal.flipBytes(rack.workspace(), rack.dataOf(victim), dice);
        yield file.isEmpty() ? "" : victim + ", " + file;
      }
      case EVICT -> {
        bringDown(List.of(victim), this::kill);
        yield roster.evict(victim) ? victim : "";
      }
    };
  }

  private String bringDown(List<String> nodes, java.util.function.Consumer<List<String>> how) {
    boolean anyUp = nodes.stream().anyMatch(node -> rack.process(node).isUp());
    how.accept(nodes);
    down.addAll(nodes);
    nodes.forEach(this::noteSilent);
    return anyUp ? String.join(" ", nodes) : "";
  }

  private void noteSilent(String node) {
    silentSince.putIfAbsent(node, recorder.now());
  }

  private void kill(List<String> nodes) {
    nodes.forEach(node -> rack.process(node).kill());
  }

  private String pause(String node) {
    if (!rack.process(node).isAwake()) {
      return "";
    }
    rack.process(node).pause();
    noteSilent(node);
    return node;
  }

  private String drop(List<String> senders, List<String> receivers) {
    partitioned = true;
    senders.forEach(from -> receivers.forEach(to -> rack.dropPackets(from, to)));
    return String.join(" ", senders) + " to " + String.join(" ", receivers);
  }

  /**
   * Puts the victim back to a copy of its directory, and starts it, at times with another node down
   * so that its vote would count. Only a peer that has seen it since can tell, so no other fault
   * comes before they have met.
   */
  private String rollBack(String victim, List<String> others, SplittableRandom dice) {
    Path copy = rack.copyData(victim);
    Duration age = Duration.ofMillis(dice.nextLong(2000, 5000));
    Uninterruptibles.sleepUninterruptibly(age);
    if (dice.nextBoolean()) {
      rack.process(victim).stop();
    }
    rack.restoreData(victim, copy);
    String absent =
        dice.nextBoolean()
            ? " with %s down"
                .formatted(bringDown(List.of(others.get(dice.nextInt(others.size()))), this::kill))
            : "";
    rack.process(victim).start();
    roster.awaitUp(victim);
    return "%s by %s ms%s".formatted(victim, age.toMillis(), absent);
  }

  /** Ends at the first refusal, since other faults may leave nobody to ask. */
  private String moveLeadership(SplittableRandom dice) {
    var moved = new StringJoiner(", ");
    try {
      for (TopicPartition partition : Topics.PARTITIONS) {
        String to = Cluster.NODES.get(dice.nextInt(Cluster.NODES.size()));
        if (rack.process(to).isAwake() && !leaderOf(partition).orElse(to).equals(to)) {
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
      return Cluster.NODES.stream().anyMatch(node -> rack.process(node).isAwake())
          ? Topics.describe(client, partition).leader()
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
          .forEach((node, since) -> recorder.add(new History.Outage(node, since, recorder.now())));
    }
    silentSince.clear();
    if (partitioned) {
      rack.repairNetwork();
      partitioned = false;
    }
    rack.unfillDisks();
    clocks.heal();
    for (String node : roster.nodes()) {
      NodeProcess process = rack.process(node);
      if (down.remove(node)) {
        process.start();
      } else if (!process.isAwake()) {
        process.resume();
      }
    }
  }

  /** Call between episodes. */
  void lookAtMembers() {
    membersAreFixed = membersAreFixed || roster.isAsFounded();
  }

  Roster roster() {
    return roster;
  }

  void noteCrashes() {
    roster.noteDeparture();
    down.retainAll(roster.nodes());
    for (String node : roster.nodes()) {
      Optional<String> crash = rack.process(node).crash();
      if (crash.isPresent()) {
        recorder.addCrash(crash.get());
        bringDown(List.of(node), this::kill);
      }
    }
  }
}
