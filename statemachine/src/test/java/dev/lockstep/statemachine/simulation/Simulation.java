package dev.lockstep.statemachine.simulation;

import static dev.lockstep.statemachine.simulation.Invariant.GARBAGE_IS_EVENTUALLY_REMOVED;
import static dev.lockstep.statemachine.simulation.Invariant.READER_IS_CORRECT_OR_MUST_RESYNC;
import static dev.lockstep.statemachine.simulation.Requests.compacted;
import static dev.lockstep.statemachine.simulation.Requests.expire;
import static dev.lockstep.statemachine.simulation.Requests.takeSnapshot;
import static dev.lockstep.statemachine.simulation.Requests.trim;

import com.google.common.collect.Multiset;
import com.google.common.hash.Hashing;
import dev.lockstep.api.v1.Record;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.compaction.CompactionGate;
import dev.lockstep.statemachine.compaction.CompactionSchedule;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * One run: random events, each followed by the checks, and then only compaction until no garbage is
 * left.
 */
final class Simulation {
  private static final int EVENTS = 400;

  private final Random random;
  private final SimulatedRaftGroup group;
  private final Multiset<CoveragePoint> covered;
  private final Workload workload;
  private final List<TableReader> readers;

  /** Each event is here as many times as its weight. */
  private final List<Runnable> events = new ArrayList<>();

  private Simulation(Random random, SimulatedRaftGroup group, Multiset<CoveragePoint> covered) {
    this.random = random;
    this.group = group;
    this.covered = covered;
    workload = new Workload(random, group);
    readers = Stream.generate(() -> new TableReader(group.checker.history)).limit(4).toList();
    var leader = new SimulatedLeader(random, group, covered);
    var faults = new ReplicaFaults(random, group, covered);

    event(20, this::write);
    event(16, leader::advanceRound);
    event(2, leader::proposeUnacknowledgedStep);
    event(1, leader::changeMembers);
    event(1, this::changeLeader);
    event(2, () -> group.setPolicy(workload.nextPolicy()));
    event(1, () -> group.commit(takeSnapshot(random.nextBoolean())));
    event(2, this::expireOldBatches);
    event(2, this::trimSome);
    event(14, () -> read(pick(readers), pick(group.nodes())));
    event(10, () -> applySome(pick(group.nodes())));
    memberEvent(8, faults::maintainIndex);
    memberEvent(2, faults::crash);
    memberEvent(5, faults::transfer);
    memberEvent(1, faults::repair);
    memberEvent(1, faults::reclaim);
  }

  static void run(long seed, Path directory, CompactionGate gate, Multiset<CoveragePoint> covered) {
    try (var group = new SimulatedRaftGroup(directory, gate, "a", "b", "c")) {
      // Neighbouring seeds would otherwise make the same first choices.
      var random = new Random(Hashing.murmur3_128().hashLong(seed).asLong());
      new Simulation(random, group, covered).play();
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("Repeat with -Dseed=%s. %s".formatted(seed, e.getMessage()), e);
    }
  }

  private void play() {
    group.setPolicy(workload.nextPolicy().setCompact(true));
    for (int i = 0; i < EVENTS; i++) {
      group.advanceClock(random.nextInt(100));
      pick(events).run();
    }
    compactUntilClean();
  }

  private void event(int weight, Runnable event) {
    events.addAll(Collections.nCopies(weight, event));
  }

  private void memberEvent(int weight, Consumer<SimulatedReplica> event) {
    event(
        weight,
        () -> {
          SimulatedReplica node = pick(group.nodes());
          event.accept(node);
          group.check(node);
        });
  }

  private void write() {
    boolean wasOpen = group.head().hasOpenRange();
    group.commit(workload.nextEntry());
    covered.add(CoveragePoint.RANGE_CLOSED, wasOpen && !group.head().hasOpenRange() ? 1 : 0);
  }

  /** The new one's clock may be behind. */
  private void changeLeader() {
    group.advanceClock(-random.nextInt(1000));
    group.changeLeader();
  }

  private void expireOldBatches() {
    long start = group.head().getStartOffset();
    group.commit(expire());
    covered.add(CoveragePoint.EXPIRED, group.head().getStartOffset() > start ? 1 : 0);
  }

  /** Mostly a little, so that old records live long enough to matter. */
  private void trimSome() {
    long stored = group.head().getEndOffset() - group.head().getStartOffset();
    long most = random.nextInt(4) == 0 ? stored + 1 : stored / 8;
    group.commit(trim(group.head().getStartOffset() + random.nextLong(-1, most + 1)));
  }

  private void applySome(SimulatedReplica node) {
    group.applyUpTo(node, random.nextLong(node.applied(), group.lastIndex() + 1));
  }

  private void read(TableReader reader, SimulatedReplica node) {
    switch (reader.readFrom(node, 1 << random.nextInt(24))) {
      case VERIFIED -> covered.add(CoveragePoint.READER_VERIFIED);
      case REPLICA_BEHIND -> covered.add(CoveragePoint.READER_MET_REPLICA_BEHIND);
      case MUST_RESYNC -> covered.add(CoveragePoint.READER_HAD_TO_RESYNC);
      case READ, OVERTAKEN_BY_RETENTION -> {}
    }
  }

  /** Only rounds that fall due by themselves are run, and they must stop falling due. */
  private void compactUntilClean() {
    group.setPolicy(compacted().setDeleteRetentionMs(1000).setMaxLagMs(1000));
    for (int rounds = 0; dueAtMs() != Long.MAX_VALUE; rounds++) {
      GARBAGE_IS_EVENTUALLY_REMOVED.check(rounds < 3, "rounds keep falling due");
      group.advanceClock(1_000_000);
      group.runRound();
    }
    for (Record record : ReplicaContents.records(group.reference)) {
      boolean live =
          record.hasValue() && group.checker.history.successorOf(record.getOffset()).isEmpty();
      GARBAGE_IS_EVENTUALLY_REMOVED.check(
          live || !record.hasKey(), "%s is left", record.getOffset());
    }
    for (SimulatedReplica node : group.nodes()) {
      group.catchUp(node);
      node.log().index().catchUp();
      group.check(node);
    }
    readers.forEach(this::finishReading);
  }

  /** It may be told to begin again, but only once. */
  private void finishReading(TableReader reader) {
    Supplier<TableReader.Result> read =
        () -> reader.readFrom(pick(group.nodes()), Integer.MAX_VALUE);
    READER_IS_CORRECT_OR_MUST_RESYNC.check(
        Stream.generate(read)
            .limit(100)
            .filter(result -> result != TableReader.Result.READ)
            .limit(2)
            .anyMatch(TableReader.Result.VERIFIED::equals),
        "a reader cannot reach the end");
  }

  private long dueAtMs() {
    try (LogView view = group.reference.log().view()) {
      return CompactionSchedule.dueAtMs(view);
    }
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
