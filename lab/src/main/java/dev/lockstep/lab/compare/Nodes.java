package dev.lockstep.lab.compare;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Rack;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.rig.Belief;
import dev.lockstep.lab.rig.Rig;
import dev.lockstep.lab.system.Cluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;

/** The cluster as a script handles it. Each fault goes on the timeline. */
final class Nodes {
  /** Several times what Kafka takes to notice that a broker is gone. */
  static final Duration PATIENCE = Duration.ofSeconds(60);

  private final Rack rack;
  private final Rig rig;
  private final Timeline timeline;
  private boolean anyWiped;

  Nodes(Rack rack, Rig rig, Timeline timeline) {
    this.rack = rack;
    this.rig = rig;
    this.timeline = timeline;
  }

  void start(String... nodes) {
    each("start", nodes, NodeProcess::start);
  }

  /** SIGTERM: a clean shutdown. */
  void stop(String... nodes) {
    each("stop", nodes, NodeProcess::stop);
  }

  void kill(String... nodes) {
    each("kill", nodes, NodeProcess::kill);
  }

  void pause(String... nodes) {
    each("pause", nodes, NodeProcess::pause);
  }

  void resume(String... nodes) {
    each("resume", nodes, NodeProcess::resume);
  }

  /**
   * Writes out what the page caches hold, as the kernel does within half a minute, and leaves a
   * witness in each that a power cut must take.
   */
  void ageDisks() {
    for (String node : Cluster.NODES) {
      DataFiles.settle(rack.dataOf(node));
      rack.workspace().modify("write a witness", () -> Files.writeString(witnessOf(node), node));
    }
  }

  /** Returns whether the cut took all that nobody had synced since {@link #ageDisks}. */
  boolean cutPower(String... nodes) {
    timeline.event("cut the power of " + String.join(", ", nodes));
    rack.cutPower(List.of(nodes));
    return Stream.of(nodes).allMatch(node -> witnessOf(node).toFile().length() == 0);
  }

  private Path witnessOf(String node) {
    return rack.dataOf(node).resolveSibling("unsynced");
  }

  void wipe(String... nodes) {
    each("lose the disk of", nodes, process -> rack.wipe(process.name()));
    anyWiped = true;
  }

  void startEmpty(String... nodes) {
    List.of(nodes).forEach(rig::prepareEmptyDisk);
    start(nodes);
  }

  void recover() {
    timeline.event("an operator recovers");
    rig.recover();
  }

  void isolate(String node) {
    timeline.event("isolate " + node);
    rack.isolate(node);
  }

  void repairNetwork() {
    timeline.event("repair the network");
    rack.repairNetwork();
  }

  void moveLeadership(String to) {
    timeline.event("make " + to + " leader");
    rig.moveLeadership(to);
    await(to + " to lead", () -> rig.ask(to).isLedBy(to));
  }

  /** So that what a replica holds from now on stays there to be seen. */
  void suspendCompaction() {
    timeline.event("suspend compaction");
    rig.alterTopic(Map.of("min.compaction.lag.ms", "3600000", "max.compaction.lag.ms", "7200000"));
  }

  boolean hasCleanedTransactionAt(String node, long offset) {
    return rig.hasCleanedTransactionAt(node, offset);
  }

  /** Lets a fault last. This is the experiment's dose, not a wait for anything. */
  void hold(Duration time) {
    Uninterruptibles.sleepUninterruptibly(time);
  }

  void await(String what, Callable<Boolean> condition) {
    Waiting.until(what, PATIENCE, whileAlive(condition));
  }

  boolean within(Duration time, Callable<Boolean> condition) {
    return Waiting.within(time, whileAlive(condition));
  }

  /** Returns the leader, once it is one of these and says so itself. */
  String awaitLeaderAmong(String... nodes) {
    var found = new CompletableFuture<String>();
    await(
        "one of " + List.of(nodes) + " to lead",
        () ->
            belief()
                .flatMap(Belief::leader)
                .filter(
                    leader -> List.of(nodes).contains(leader) && rig.ask(leader).isLedBy(leader))
                .map(found::complete)
                .isPresent());
    return found.join();
  }

  /**
   * Waits until exactly these are in sync. A node that was just started may be listed from before.
   */
  void awaitInSync(String... nodes) {
    await(
        List.of(nodes) + " to be the replicas in sync",
        () -> {
          Set<Set<String>> beliefs = new HashSet<>();
          List.of(nodes).forEach(node -> beliefs.add(rig.ask(node).inSync()));
          return beliefs.equals(Set.of(Set.of(nodes)));
        });
  }

  void awaitAllInSync() {
    awaitInSync(Cluster.NODES.toArray(String[]::new));
  }

  /** That of the node with the latest epoch; among equals, the leader's own. */
  Optional<Belief> belief() {
    var beliefs = new HashMap<String, Belief>();
    for (String node : awake()) {
      try {
        beliefs.put(node, rig.ask(node));
      } catch (RuntimeException startingOrEmpty) {
        // It has no belief.
      }
    }
    return beliefs.entrySet().stream()
        .max(
            Comparator.<Map.Entry<String, Belief>>comparingLong(held -> held.getValue().epoch())
                .thenComparing(held -> held.getValue().isLedBy(held.getKey())))
        .map(Map.Entry::getValue);
  }

  Belief beliefOf(String node) {
    return rig.ask(node);
  }

  List<Entry> served(String node) {
    return rig.served(node);
  }

  /** How many of the records are in the node's files. */
  long storedOf(String node, List<Long> ids) {
    Set<Long> wanted = Set.copyOf(ids);
    return rig.stored(node).stream().filter(stored -> wanted.contains(stored.entry().id())).count();
  }

  /** A new disk may have been filled from a snapshot, and its log then tells only the rest. */
  void drawEnd() {
    if (anyWiped) {
      drawServed("At the end");
    } else {
      drawFiles("At the end");
    }
  }

  void drawFiles(String caption) {
    draw(caption, /* served= */ false, rig::stored);
  }

  void drawServed(String caption) {
    draw(
        caption,
        /* served= */ true,
        node ->
            rack.process(node).isAwake()
                ? rig.served(node).stream().map(entry -> new Rig.Stored(entry, -1)).toList()
                : List.of());
  }

  private void draw(String caption, boolean served, Function<String, List<Rig.Stored>> read) {
    Optional<Belief> belief = belief();
    var logs = new ArrayList<Timeline.Log>();
    for (String node : Cluster.NODES) {
      logs.add(new Timeline.Log(node, stateOf(node, belief), read.apply(node)));
    }
    timeline.add(new Timeline.Picture(timeline.now(), caption, served, belief, logs));
  }

  private String stateOf(String node, Optional<Belief> belief) {
    NodeProcess process = rack.process(node);
    if (!process.isAwake()) {
      return process.isUp() ? "paused" : "down";
    }
    return belief.filter(held -> held.isLedBy(node)).isPresent() ? "leader" : "";
  }

  List<String> awake() {
    return Cluster.NODES.stream().filter(node -> rack.process(node).isAwake()).toList();
  }

  private void each(String verb, String[] nodes, java.util.function.Consumer<NodeProcess> action) {
    timeline.event(verb + " " + String.join(", ", nodes));
    Stream.of(nodes).map(rack::process).forEach(action);
  }

  private Callable<Boolean> whileAlive(Callable<Boolean> condition) {
    return () -> {
      Cluster.NODES.forEach(node -> rack.process(node).checkAlive());
      return condition.call();
    };
  }
}
