package dev.lockstep.server.replica.verification;

import dev.lockstep.internal.state.Range;
import dev.lockstep.internal.state.Round;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.compaction.CompactionPlan;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.LongConsumer;

/** Reads a replica's stored bytes against its digests, each range as it is when its turn comes. */
public record RangeVerifier(Keyspace keyspace, EntryStore entries) {
  /**
   * Reads all rows and batches that are stored now. What RocksDB has not flushed is on the disk as
   * entries of the Raft log, which this leaves out.
   *
   * @param throttle is given the size of each range that has been read
   * @throws DamagedStateException for the first range that is damaged
   */
  public void all(LongConsumer throttle) {
    keyspace.checkFilesExist();
    boolean direct = entries.usesDirectIo();
    keyspace.readBack(new byte[0], Keys.of(BatchRows.BATCH), direct, throttle);
    keyspace.readBack(
        Keys.after(BatchRows.BATCH), Keys.after(Keys.LAST_REPLICATED), direct, throttle);
    read(LogView::rangeFrom, throttle);
  }

  /** The pause runs after each range. */
  void involvedIn(Round round, Runnable pause) {
    read(
        (view, offset) -> CompactionPlan.nextRangeInvolved(view, round, offset),
        bytes -> pause.run());
  }

  private void read(BiFunction<LogView, Long, Optional<Range>> rangeFrom, LongConsumer throttle) {
    long end;
    try (LogView view = open()) {
      view.checkRangesAddUp();
      end = view.head().getEndOffset();
    }
    for (long next = 0; next < end; ) {
      Optional<Range> range;
      // A view for each range: one for all would keep deleted data on the disk meanwhile.
      try (LogView view = open()) {
        range = rangeFrom.apply(view, next);
        range.ifPresent(view::readBack);
      }
      next = range.map(read -> read.getLastOffset() + 1).orElse(end);
      range.ifPresent(read -> throttle.accept(read.getSums().getBytes()));
    }
  }

  /** Not in the middle of a merge. */
  LogView open() {
    return keyspace.exclusively(() -> new LogView(keyspace, entries));
  }
}
