package dev.lockstep.lab.explore;

import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.cluster.LocalNode;
import dev.lockstep.lab.explore.cluster.SimulatedNetwork;
import dev.lockstep.lab.explore.operation.Procedure;
import dev.lockstep.lab.explore.schedule.Fault;
import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.lab.explore.workload.Probes;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;

/** Injects faults into one cluster, and heals them. */
final class FaultInjector {
  /** Long enough for a failure to be noticed, and for another leader to take writes. */
  private static final Duration FAULT_DURATION =
      InProcessCluster.FAILURE_TIMEOUT.multipliedBy(5).dividedBy(2);

  /** Two quorums that do not overlap are worth the wait for both to elect a leader. */
  private static final Duration DISJOINT_QUORUMS_DURATION = Duration.ofSeconds(10);

  private record ActiveFault(long at, Runnable heal) {}

  private final RunContext context;
  private final Procedure procedure;
  private final ScheduleLog log;
  private final Random random;
  private final List<ActiveFault> unhealed = new CopyOnWriteArrayList<>();

  FaultInjector(RunContext context, Procedure procedure, ScheduleLog log, long seed) {
    this.procedure = procedure;
    this.context = context;
    this.log = log;
    random = new Random(seed);
  }

  /** Called at the event. Returns whether there was anything to hit. */
  boolean inject(Schedule.Injection injection) {
    Fault fault = injection.fault();
    List<LocalNode> hit =
        context.cluster().nodes().stream()
            .filter(node -> node.isRunning() && fault.hits(node.name()))
            .toList();
    if (hit.isEmpty()) {
      return false;
    }
    log.add("Fault: %s, as %s.".formatted(fault, injection.step()));
    SimulatedNetwork network = context.cluster().network();
    SimulatedNetwork.Cut cut = fault::blocks;
    Runnable restart = () -> hit.forEach(LocalNode::start);
    Runnable heal =
        switch (fault.effect()) {
          case CRASH -> {
            hit.forEach(LocalNode::crash);
            yield restart;
          }
          case POWER_CUT -> {
            hit.forEach(node -> node.cutPower(/* tear= */ random.nextBoolean()));
            yield restart;
          }
          case CUT -> {
            network.cut(cut);
            yield () -> network.heal(cut);
          }
          case ELECTION -> {
            network.cutAndReset(cut);
            yield healOnceLeaderless(cut)::join;
          }
          case CANCEL -> {
            procedure.cancel(context);
            yield () -> {};
          }
        };
    unhealed.add(new ActiveFault(context.recorder().now(), heal));
    return true;
  }

  private CompletableFuture<?> healOnceLeaderless(SimulatedNetwork.Cut cut) {
    return Background.run(
        "explore-election",
        () -> {
          Waiting.within(InProcessCluster.FAILURE_TIMEOUT, () -> !context.model().hasAnyLeader());
          context.cluster().network().heal(cut);
        });
  }

  boolean hasUnhealed() {
    return !unhealed.isEmpty();
  }

  /** Lets the faults so far take their effect, and any that comes meanwhile. */
  void awaitEffect(Probes probes) {
    long since = unhealed.get(0).at();
    context.await(
        "the faults to take effect",
        () ->
            context.recorder().now() - unhealed.get(unhealed.size() - 1).at()
                > FAULT_DURATION.toMillis());
    logWrites(probes, since);
  }

  /** A fault that comes meanwhile stays. */
  void heal() {
    List<ActiveFault> faults = List.copyOf(unhealed);
    log.add("The faults are healed.");
    faults.forEach(fault -> fault.heal().run());
    unhealed.removeAll(faults);
  }

  /** Heals the faults behind a split. */
  void healIntoSplit(Set<String> side, Probes probes) {
    SimulatedNetwork.Cut split = split(side);
    heal();
    probeSides(split, side, probes, FAULT_DURATION.multipliedBy(3).dividedBy(2));
  }

  /** Called at the event. Shows what comes of two quorums that have no member in common. */
  CompletableFuture<?> separate(Set<String> quorum, Probes probes) {
    SimulatedNetwork.Cut split = split(quorum);
    return Background.run(
        "explore-split", () -> probeSides(split, quorum, probes, DISJOINT_QUORUMS_DURATION));
  }

  private SimulatedNetwork.Cut split(Set<String> side) {
    log.add("The network splits %s from the others.".formatted(String.join(",", side)));
    SimulatedNetwork.Cut split = (from, to) -> side.contains(from) != side.contains(to);
    context.cluster().network().cutAndReset(split);
    return split;
  }

  /** With every node that still has its data, since any of them may be half of a majority. */
  private void probeSides(
      SimulatedNetwork.Cut split, Set<String> side, Probes probes, Duration time) {
    try {
      long since = context.recorder().now();
      for (LocalNode node : context.cluster().nodes()) {
        if (!node.isRunning() && node.hasData()) {
          log.add(node.name() + " starts.");
          node.start();
        }
      }
      BooleanSupplier bothSidesWrite =
          () ->
              probes.acknowledgingSince(since).stream().map(side::contains).distinct().count() == 2;
      context.waiter().within(time, bothSidesWrite);
      logWrites(probes, since);
    } finally {
      context.cluster().network().heal(split);
      log.add("The split ends.");
    }
  }

  private void logWrites(Probes probes, long since) {
    Set<String> nodes = probes.acknowledgingSince(since);
    log.add(
        "Writes were acknowledged through %s."
            .formatted(nodes.isEmpty() ? "no node" : String.join(",", nodes)));
  }
}
