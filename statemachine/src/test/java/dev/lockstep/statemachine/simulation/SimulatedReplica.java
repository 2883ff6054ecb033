package dev.lockstep.statemachine.simulation;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.Acknowledgement;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Range;
import dev.lockstep.internal.state.Round;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.JournalReferences;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.compaction.CompactionGate;
import dev.lockstep.statemachine.compaction.CompactionPlan;
import dev.lockstep.statemachine.compaction.IndexUpdater;
import dev.lockstep.statemachine.compaction.KeyIndex;
import dev.lockstep.statemachine.partition.GatedLogs;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.transfer.LocalSource;
import dev.lockstep.statemachine.transfer.SnapshotTransfer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;

/** One member: a real log in a real store, and what a server does to them. */
final class SimulatedReplica implements AutoCloseable {
  static final long GROUP = 1;

  /** So large that RocksDB never flushes by itself, and the seed decides what a crash loses. */
  private static final long MEMORY_BYTES = 512 << 20;

  final String name;
  final MemoryJournal journal;
  final Path directory;
  private final CompactionGate gate;
  private StateStore store;
  private PartitionLog log;

  SimulatedReplica(String name, Path root, List<Entry> entries, CompactionGate gate) {
    this.name = name;
    this.gate = gate;
    directory = root.resolve(name);
    journal = new MemoryJournal(entries);
    start();
  }

  private void start() {
    store = StateStore.open(directory, name, MEMORY_BYTES, failure -> {});
    SnapshotTransfer.finishInterrupted(store, GROUP, journal);
    reopen();
  }

  private void reopen() {
    log = GatedLogs.open(keyspace(), journal, gate);
  }

  PartitionLog log() {
    return log;
  }

  Keyspace keyspace() {
    return store.keyspace(GROUP);
  }

  Keyspace staging() {
    return store.staging(GROUP);
  }

  long applied() {
    return log.progress().getIndex();
  }

  void flush() {
    store.flush();
  }

  /** Loses what was not flushed. */
  void crash() {
    journal.onPin(() -> {});
    store.close();
    start();
  }

  /** Each of its slices reads one batch or writes one key, at any command level. */
  IndexUpdater indexInSlices() {
    return new IndexUpdater(keyspace(), log::view, /* sliceBytes= */ 1, /* slicesFromLevel= */ 0);
  }

  void dropIndex() {
    var rows = new RowBatch();
    KeyIndex.clear(rows);
    keyspace().write(rows);
  }

  /** Empty unless the member holds the snapshot. */
  Optional<Acknowledgement> acknowledge(Round round) {
    log.index().catchUp();
    try (LogView view = log.view()) {
      Optional<Range> range = CompactionPlan.nextRangeInvolved(view, round, 0);
      while (range.isPresent()) {
        view.readBack(range.get());
        range = CompactionPlan.nextRangeInvolved(view, round, range.get().getLastOffset() + 1);
      }
    }
    flush();
    return log.snapshotAt(round.getSnapshot().getIndex())
        .map(held -> Acknowledgement.newBuilder().setMember(name).setSnapshot(held).build());
  }

  /** Gives up every segment whose entries are all applied. Returns whether any was in use. */
  boolean reclaimJournal() {
    int open = (int) (applied() + 1) / MemoryJournal.ENTRIES_PER_SEGMENT;
    List<Integer> closed =
        IntStream.concat(IntStream.range(0, open), journal.fetchedSegments()).boxed().toList();
    boolean used = segmentCounts().keySet().stream().anyMatch(closed::contains);
    for (Keyspace keyspace : Iterables.concat(store.stagingKeyspaces(), List.of(keyspace()))) {
      closed.forEach(new JournalReferences(keyspace, journal)::copyOutOf);
    }
    flush();
    closed.forEach(journal::reclaim);
    return used;
  }

  /** The bytes that the member believes it refers to, by segment. */
  Map<Integer, Long> segmentCounts() {
    var segmentCounts = new TreeMap<Integer, Long>();
    new JournalReferences(keyspace(), journal).addLiveBytes(0, segmentCounts);
    return segmentCounts;
  }

  /** Changes a stored batch's bytes, or loses its row. */
  void damage(long offset, boolean lose) {
    try (LogView view = log.view()) {
      view.batchFrom(offset)
          .ifPresent(
              row -> {
                byte[] key = BatchRows.keyAt(row.getLastOffset());
                BatchRow changed = row.toBuilder().setPayload(ByteString.copyFromUtf8("?")).build();
                keyspace()
                    .write(lose ? new RowBatch().delete(key) : new RowBatch().put(key, changed));
              });
    }
  }

  /** Damage at the source shows in what it sends. */
  LocalSource asSource() {
    return new LocalSource(keyspace(), journal, damage -> {});
  }

  SnapshotTransfer beginTransfer(boolean repair) {
    return beginTransfer(Runnable::run, repair);
  }

  SnapshotTransfer beginTransfer(Executor fetchers, boolean repair) {
    return new SnapshotTransfer(store, GROUP, journal, Optional.of(journal), fetchers, repair);
  }

  void install(SnapshotTransfer transfer) {
    transfer.install();
    reopen();
  }

  /** Returns the bytes of the batches that were fetched. */
  long takeStateOf(SimulatedReplica other, boolean repair) {
    SnapshotTransfer transfer = beginTransfer(repair);
    try (LocalSource source = other.asSource()) {
      long fetched = transfer.stage(source);
      install(transfer);
      return fetched;
    }
  }

  @Override
  public void close() {
    store.close();
  }
}
