package dev.lockstep.lab.explore;

import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.cluster.Links;
import dev.lockstep.lab.explore.cluster.LocalNode;
import dev.lockstep.lab.explore.schedule.Fault;
import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.lab.explore.workload.Probes;
import dev.lockstep.lab.explore.workload.Scene;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.server.runtime.concurrent.Threads;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;

/** Inflicts faults on one cluster, and heals them. */
final class Injector {
  /** Long enough for a failure to be noticed, and for another leader to take writes. */
  private static final Duration HOLD =
      InProcessCluster.FAILURE_TIMEOUT.multipliedBy(5).dividedBy(2);

  /** Two quorums that do not overlap are worth the wait for both to elect a leader. */
  private static final Duration HOLD_DISJOINT_QUORUMS = Duration.ofSeconds(10);

  private record Inflicted(long at, Runnable heal) {}

  private final Scene scene;
  private final Story story;
  private final Random random;
  private final List<Inflicted> unhealed = new CopyOnWriteArrayList<>();

  Injector(Scene scene, Story story, long seed) {
    this.scene = scene;
    this.story = story;
    random = new Random(seed);
  }

  /** Called at the event. Returns whether there was anything to hit. */
  boolean inject(Schedule.Injection injection) {
    Fault fault = injection.fault();
    List<LocalNode> hit =
        scene.cluster().nodes().stream()
            .filter(node -> node.isRunning() && fault.hits(node.name()))
            .toList();
    if (hit.isEmpty()) {
      return false;
    }
    story.tell("Fault: %s, as %s.".formatted(fault, injection.step()));
    Links links = scene.cluster().links();
    Links.Cut cut = fault::blocks;
    Runnable restart = () -> hit.forEach(LocalNode::start);
    Runnable heal =
        switch (fault.kind()) {
          case CRASH -> {
            hit.forEach(LocalNode::crash);
            yield restart;
          }
          case POWER_CUT -> {
            hit.forEach(node -> node.cutPower(/* tear= */ random.nextBoolean()));
            yield restart;
          }
          case CUT -> {
            links.cut(cut);
            yield () -> links.heal(cut);
          }
          case ELECTION -> {
            links.cutAndReset(cut);
            yield healOnceLeaderless(cut)::join;
          }
        };
    unhealed.add(new Inflicted(scene.recorder().now(), heal));
    return true;
  }

  private CompletableFuture<?> healOnceLeaderless(Links.Cut cut) {
    return CompletableFuture.runAsync(
        () -> {
          Waiting.within(
              InProcessCluster.FAILURE_TIMEOUT, () -> !scene.observations().hasAnyLeader());
          scene.cluster().links().heal(cut);
        },
        task -> Threads.start("explore-election", task));
  }

  boolean hasUnhealed() {
    return !unhealed.isEmpty();
  }

  /** Lets the faults so far take their effect, and any that comes meanwhile. */
  void hold(Probes probes) {
    long since = unhealed.get(0).at();
    scene
        .patience()
        .until(
            "the faults to take effect",
            () ->
                scene.recorder().now() - unhealed.get(unhealed.size() - 1).at() > HOLD.toMillis());
    tellOfWrites(probes, since);
  }

  /** A fault that comes meanwhile stays. */
  void heal() {
    List<Inflicted> faults = List.copyOf(unhealed);
    story.tell("The faults are healed.");
    faults.forEach(fault -> fault.heal().run());
    unhealed.removeAll(faults);
  }

  /** Heals the faults behind a split. */
  void healIntoSplit(Set<String> side, Probes probes) {
    Links.Cut split = split(side);
    heal();
    probeSides(split, side, probes, HOLD.multipliedBy(3).dividedBy(2));
  }

  /** Called at the event. Shows what comes of two quorums that have no member in common. */
  CompletableFuture<?> separate(Set<String> quorum, Probes probes) {
    Links.Cut split = split(quorum);
    return CompletableFuture.runAsync(
        () -> probeSides(split, quorum, probes, HOLD_DISJOINT_QUORUMS),
        task -> Threads.start("explore-split", task));
  }

  private Links.Cut split(Set<String> side) {
    story.tell("The network splits %s from the others.".formatted(String.join(",", side)));
    Links.Cut split = (from, to) -> side.contains(from) != side.contains(to);
    scene.cluster().links().cutAndReset(split);
    return split;
  }

  /** With every node that still has its data, since any of them may be half of a majority. */
  private void probeSides(Links.Cut split, Set<String> side, Probes probes, Duration time) {
    try {
      long since = scene.recorder().now();
      for (LocalNode node : scene.cluster().nodes()) {
        if (!node.isRunning() && node.hasData()) {
          story.tell(node.name() + " starts.");
          node.start();
        }
      }
      scene
          .patience()
          .within(
              time,
              () ->
                  probes.acknowledgingSince(since).stream().map(side::contains).distinct().count()
                      == 2);
      tellOfWrites(probes, since);
    } finally {
      scene.cluster().links().heal(split);
      story.tell("The split ends.");
    }
  }

  private void tellOfWrites(Probes probes, long since) {
    Set<String> nodes = probes.acknowledgingSince(since);
    story.tell(
        "Writes were acknowledged through %s."
            .formatted(nodes.isEmpty() ? "no node" : String.join(",", nodes)));
  }
}
