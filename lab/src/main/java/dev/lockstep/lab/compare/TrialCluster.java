package dev.lockstep.lab.compare;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.PartitionDriver;
import dev.lockstep.lab.driver.PartitionDriver.StoredRecord;
import dev.lockstep.lab.driver.ReplicaView;
import dev.lockstep.lab.history.ReadRecord;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Testbed;
import dev.lockstep.lab.support.Waiting;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The cluster as a script handles it. Each fault goes on the timeline. */
final class TrialCluster {
  /** Several times what Kafka takes to notice that a broker is gone. */
  static final Duration TIMEOUT = Duration.ofSeconds(60);

  private final Testbed testbed;
  private final PartitionDriver driver;
  private final Timeline timeline;
  private boolean anyWiped;

  TrialCluster(Testbed testbed, PartitionDriver driver, Timeline timeline) {
    this.testbed = testbed;
    this.driver = driver;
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
   * Writes out what the page caches hold, as the kernel does within half a minute, and leaves an
   * unsynced file on each disk, which a power cut must destroy.
   */
  void ageDisks() {
    for (String node : Cluster.NODES) {
      DataFiles.sync(testbed.dataOf(node));
      testbed
          .workspace()
          .modify("write to " + node, () -> Files.writeString(unsyncedFileOf(node), node));
    }
  }

  /** Returns whether the cut took all that nobody had synced since {@link #ageDisks}. */
  boolean cutPower(String... nodes) {
    timeline.addAction("cut the power of " + String.join(", ", nodes));
    testbed.cutPower(List.of(nodes));
    return Stream.of(nodes).allMatch(node -> unsyncedFileOf(node).toFile().length() == 0);
  }

  private Path unsyncedFileOf(String node) {
    return testbed.dataOf(node).resolveSibling("unsynced");
  }

  void wipe(String... nodes) {
    each("lose the disk of", nodes, process -> testbed.wipe(process.name()));
    anyWiped = true;
  }

  void startEmpty(String... nodes) {
    List.of(nodes).forEach(driver::prepareEmptyDisk);
    start(nodes);
  }

  void recover() {
    timeline.addAction("an operator recovers");
    driver.recover();
  }

  void isolate(String node) {
    timeline.addAction("isolate " + node);
    testbed.isolate(node);
  }

  void repairNetwork() {
    timeline.addAction("repair the network");
    testbed.repairNetwork();
  }

  void moveLeadership(String to) {
    timeline.addAction("make " + to + " leader");
    driver.moveLeadership(to);
    await(to + " to lead", () -> driver.ask(to).isLedBy(to));
  }

  /** So that what a replica has from now on stays there to be seen. */
  void suspendCompaction() {
    timeline.addAction("suspend compaction");
    driver.alterTopic(
        Map.of("min.compaction.lag.ms", "3600000", "max.compaction.lag.ms", "7200000"));
  }

  boolean hasCleanedTransactionAt(String node, long offset) {
    return driver.hasCleanedTransactionAt(node, offset);
  }

  /** Lets a fault last. It waits for no condition. */
  void sleep(Duration time) {
    Uninterruptibles.sleepUninterruptibly(time);
  }

  void await(String what, Callable<Boolean> condition) {
    Waiting.until(what, TIMEOUT, whileAlive(condition));
  }

  boolean within(Duration time, Callable<Boolean> condition) {
    return Waiting.within(time, whileAlive(condition));
  }

  /** Returns the leader, once it is one of these and says so itself. */
  String awaitLeaderAmong(String... nodes) {
    var found = new CompletableFuture<String>();
    Predicate<String> confirms =
        node -> List.of(nodes).contains(node) && driver.ask(node).isLedBy(node);
    await(
        "one of " + List.of(nodes) + " to lead",
        () ->
            view().flatMap(ReplicaView::leader).filter(confirms).map(found::complete).isPresent());
    return found.join();
  }

  /**
   * Waits until exactly these are in sync. A node that was just started may be listed from before.
   */
  void awaitInSync(String... nodes) {
    await(
        List.of(nodes) + " to be the replicas in sync",
        () -> Stream.of(nodes).allMatch(node -> driver.ask(node).inSync().equals(Set.of(nodes))));
  }

  void awaitAllInSync() {
    awaitInSync(Cluster.NODES.toArray(String[]::new));
  }

  /** That of the node with the latest epoch; among equals, the leader's own. */
  Optional<ReplicaView> view() {
    var views = new HashMap<String, ReplicaView>();
    for (String node : responsive()) {
      try {
        views.put(node, driver.ask(node));
      } catch (RuntimeException startingOrEmpty) {
        // It has no view.
      }
    }
    return views.entrySet().stream()
        .max(
            Comparator.<Map.Entry<String, ReplicaView>>comparingLong(
                    held -> held.getValue().epoch())
                .thenComparing(held -> held.getValue().isLedBy(held.getKey())))
        .map(Map.Entry::getValue);
  }

  ReplicaView viewOf(String node) {
    return driver.ask(node);
  }

  List<ReadRecord> served(String node) {
    return driver.served(node);
  }

  boolean serves(String node, List<Long> ids) {
    return driver.served(node).stream().map(ReadRecord::id).collect(toSet()).containsAll(ids);
  }

  /** How many of the records are in the node's files. */
  long storedOf(String node, List<Long> ids) {
    Set<Long> wanted = Set.copyOf(ids);
    return driver.stored(node).stream()
        .filter(stored -> wanted.contains(stored.entry().id()))
        .count();
  }

  /** A new disk may have been filled from a snapshot, and its log then shows only the rest. */
  void captureEnd() {
    if (anyWiped) {
      captureServed("At the end");
    } else {
      captureFiles("At the end");
    }
  }

  void captureFiles(String caption) {
    capture(caption, /* served= */ false, driver::stored);
  }

  void captureServed(String caption) {
    capture(caption, /* served= */ true, this::servedIfResponsive);
  }

  private List<StoredRecord> servedIfResponsive(String node) {
    return responsive().contains(node)
        ? Lists.transform(served(node), r -> new StoredRecord(r, -1))
        : List.of();
  }

  private void capture(String caption, boolean served, Function<String, List<StoredRecord>> read) {
    Optional<ReplicaView> view = view();
    var logs = new ArrayList<Timeline.ReplicaLog>();
    for (String node : Cluster.NODES) {
      logs.add(new Timeline.ReplicaLog(node, stateOf(node, view), read.apply(node)));
    }
    timeline.capture(caption, served, view, logs);
  }

  private String stateOf(String node, Optional<ReplicaView> view) {
    NodeProcess process = testbed.process(node);
    if (!process.isResponsive()) {
      return process.isUp() ? "paused" : "down";
    }
    return view.filter(held -> held.isLedBy(node)).isPresent() ? "leader" : "";
  }

  List<String> responsive() {
    return Cluster.NODES.stream().filter(node -> testbed.process(node).isResponsive()).toList();
  }

  private void each(String verb, String[] nodes, Consumer<NodeProcess> action) {
    timeline.addAction(verb + " " + String.join(", ", nodes));
    Stream.of(nodes).map(testbed::process).forEach(action);
  }

  private Callable<Boolean> whileAlive(Callable<Boolean> condition) {
    return NodeProcess.whileAlive(Lists.transform(Cluster.NODES, testbed::process), condition);
  }
}
