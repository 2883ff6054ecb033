package dev.lockstep.statemachine.transfer;

import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.MergeIntent;
import dev.lockstep.internal.state.Range;
import dev.lockstep.internal.state.Row;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.JournalReferences;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.compaction.KeyIndex;
import dev.lockstep.statemachine.compaction.RecentKeys;
import dev.lockstep.statemachine.replica.DamageMark;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.RowView;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;

/**
 * Makes a keyspace hold exactly what a staging keyspace describes: the fetched ranges from there,
 * the other ranges as they are, and nothing between them. It takes many writes, each of which can
 * be repeated, and is recorded first; so a crash leaves the old state or, once it is finished, the
 * new.
 */
final class StagingMerge {
  private static final byte[] INTENT = Keys.of('M');
  private static final long END = Long.MAX_VALUE - 1;

  private final Keyspace staging;
  private final Keyspace target;
  private final EntryStore entries;
  private final JournalReferences references;
  private final BatchReplacer batches;

  StagingMerge(Keyspace staging, Keyspace target, EntryStore entries) {
    this.staging = staging;
    this.target = target;
    this.entries = entries;
    references = new JournalReferences(target, entries);
    batches = new BatchReplacer(target, entries);
  }

  /** Puts the source's rows other than batches in the place of the keyspace's. */
  static void replaceNonBatchRows(SnapshotSource source, Keyspace keyspace) {
    keyspace.write(
        new RowBatch()
            .deleteRange(Keys.of(Keys.FIRST_REPLICATED), Keys.of(BatchRows.BATCH))
            .deleteRange(Keys.after(BatchRows.BATCH), Keys.after(Keys.LAST_REPLICATED)));
    for (List<Row> chunk = source.nextRows(); !chunk.isEmpty(); chunk = source.nextRows()) {
      var rows = new RowBatch();
      chunk.forEach(row -> rows.put(row.getKey().toByteArray(), row.getValue().toByteArray()));
      keyspace.write(rows);
    }
  }

  StagingMerge begin(boolean repair) {
    staging.write(new RowBatch().put(INTENT, MergeIntent.newBuilder().setRepair(repair).build()));
    return this;
  }

  boolean wasBegun() {
    return intent().isPresent();
  }

  void finish() {
    boolean repair = intent().orElseThrow().getRepair();
    target.exclusively(
        () -> {
          target.beginGeneration();
          try (var wanted = new LogView(staging, entries);
              var nonBatchRows = new LocalSource(staging, entries, damage -> {})) {
            dropStrayBatches();
            wanted
                .rangesFrom(0)
                .filter(range -> SnapshotTransfer.wasFetched(wanted, range))
                .forEach(range -> replace(range, wanted));
            dropIndexIfStale(wanted.head(), repair);
            replaceNonBatchRows(nonBatchRows, target);
          }
          if (repair) {
            references.recount();
            DamageMark.clear(target);
          }
        });
  }

  /** Deletes the target's batches that lie in none of the wanted ranges, or below the start. */
  void dropStrayBatches() {
    try (var wanted = new LogView(staging, entries)) {
      long start = wanted.head().getStartOffset();
      target.exclusively(() -> dropBefore(start));
      long next = start;
      for (Iterator<Range> ranges = wanted.rangesFrom(0).iterator(); ranges.hasNext(); ) {
        Range range = ranges.next();
        if (range.getFirstOffset() > next) {
          batches.delete(next, range.getFirstOffset() - 1, new RowBatch());
        }
        next = range.getLastOffset() + 1;
      }
      batches.delete(next, END, new RowBatch());
    }
  }

  /** Retention may have taken any amount, so these are not read. */
  private void dropBefore(long start) {
    try (var view = new LogView(target, entries)) {
      byte[] from = BatchRows.keyAt(0);
      byte[] to = BatchRows.keyAt(start);
      RowBatch rows = new RowBatch().deleteRange(from, to);
      references.dropBefore(view.rows(), start, rows);
      target.write(rows.frees(from, to, start > 0 ? view.head().getSums().getBytes() : 0));
    }
  }

  private void replace(Range range, LogView wanted) {
    var staged = new ArrayList<BatchRow>();
    try (RowCursor fetched =
        wanted.batchesEndingIn(range.getFirstOffset(), range.getLastOffset())) {
      for (; fetched.hasRow(); fetched.next()) {
        staged.add(fetched.value(BatchRow.parser()));
      }
    }
    batches.replace(range.getFirstOffset(), range.getLastOffset(), staged, new RowBatch());
  }

  /**
   * Records that the source has removed since do no harm in an index, and later ones are indexed as
   * usual. Only a tombstone that was purged before it was indexed leaves no trace.
   */
  private void dropIndexIfStale(LogHead wanted, boolean repair) {
    var rows = new RowBatch();
    // The markers that tell which of those are aborted may have gone at the source.
    RecentKeys.clear(rows);
    try (RowView own = target.view()) {
      if (repair
          || !wanted.getPolicy().getCompact()
          || KeyIndex.indexedOffset(own) < wanted.getCleaning().getPurgedEnd()) {
        KeyIndex.clear(rows);
      }
    }
    target.write(rows);
  }

  private Optional<MergeIntent> intent() {
    return staging.find(INTENT, MergeIntent.parser());
  }
}
