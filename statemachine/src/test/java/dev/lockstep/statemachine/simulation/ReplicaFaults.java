package dev.lockstep.statemachine.simulation;

import com.google.common.collect.Multiset;
import dev.lockstep.statemachine.compaction.IndexUpdater;
import dev.lockstep.statemachine.transfer.LocalSource;
import dev.lockstep.statemachine.transfer.SnapshotSource;
import dev.lockstep.statemachine.transfer.SnapshotTransfer;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** The faults and maintenance that one replica goes through, apart from applying entries. */
final class ReplicaFaults {
  private final Random random;
  private final SimulatedRaftGroup group;
  private final Multiset<CoveragePoint> covered;

  ReplicaFaults(Random random, SimulatedRaftGroup group, Multiset<CoveragePoint> covered) {
    this.random = random;
    this.group = group;
    this.covered = covered;
  }

  void crash(SimulatedReplica node) {
    long applied = node.applied();
    node.crash();
    covered.add(CoveragePoint.CRASH_LOST_ENTRIES, node.applied() < applied ? 1 : 0);
  }

  void maintainIndex(SimulatedReplica node) {
    IndexUpdater index = node.log().index();
    switch (random.nextInt(6)) {
      case 0 -> node.dropIndex();
      case 1 -> index.advance(1 + random.nextInt(2000), () -> {});
      case 2 -> index.catchUp();
      case 3 -> index.sweep();
      default -> indexInSlices(node);
    }
  }

  private void indexInSlices(SimulatedReplica node) {
    var failPoint = new FailPoint(random.nextInt(12));
    int maxBytes = 1 + random.nextInt(4000);
    if (FailPoint.interrupts(() -> node.indexInSlices().advance(maxBytes, failPoint))) {
      covered.add(CoveragePoint.INDEX_STEP_INTERRUPTED);
    }
  }

  void reclaim(SimulatedReplica node) {
    covered.add(CoveragePoint.BATCH_COPIED_OUT, node.reclaimJournal() ? 1 : 0);
  }

  void repair(SimulatedReplica node) {
    node.damage(random.nextLong(node.log().head().getEndOffset() + 1), random.nextBoolean());
    node.takeStateOf(sourceFor(node), /* repair= */ true);
    covered.add(CoveragePoint.REPAIRED);
  }

  /** What an interrupted one has staged is left for the next, however much later that comes. */
  void transfer(SimulatedReplica node) {
    SimulatedReplica other = sourceFor(node);
    SnapshotTransfer transfer = node.beginTransfer(/* repair= */ random.nextInt(4) == 0);
    try (LocalSource source = other.asSource()) {
      var failPoint = new FailPoint(random.nextInt(3) == 0 ? random.nextInt(2) : Integer.MAX_VALUE);
      if (FailPoint.interrupts(() -> stage(transfer, failPoint.before(source), other))) {
        covered.add(CoveragePoint.TRANSFER_INTERRUPTED);
        return;
      }
    }
    node.journal.onPin(
        new FailPoint(random.nextInt(3) == 0 ? random.nextInt(8) : Integer.MAX_VALUE));
    if (FailPoint.interrupts(() -> node.install(transfer))) {
      node.flush();
      node.crash();
      covered.add(CoveragePoint.INSTALL_CRASHED);
    }
    node.journal.onPin(() -> {});
  }

  private void stage(SnapshotTransfer transfer, SnapshotSource source, SimulatedReplica other) {
    boolean keptSome = transfer.stage(source) < other.log().head().getSums().getBytes();
    covered.add(CoveragePoint.TRANSFER_KEPT_RANGES, keptSome ? 1 : 0);
  }

  /** A server never takes a state that is older than its own. */
  private SimulatedReplica sourceFor(SimulatedReplica node) {
    List<SimulatedReplica> ahead =
        Stream.concat(group.nodes().stream(), Stream.of(group.reference))
            .filter(other -> !other.equals(node) && other.applied() >= node.applied())
            .toList();
    return ahead.get(random.nextInt(ahead.size()));
  }
}
