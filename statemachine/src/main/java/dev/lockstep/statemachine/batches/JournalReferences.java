package dev.lockstep.statemachine.batches;

import com.google.common.collect.Maps;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.SegmentUse;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.RowView;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Counts, for each journal segment, the bytes that one keyspace's rows point to. A count may be too
 * high, which delays reclaiming the segment, but never too low.
 */
public final class JournalReferences {
  public static final char SEGMENT_USE = 'U';

  private final Keyspace keyspace;
  private final EntryStore entries;

  /** The count that was last added to. The entry being applied may not have written it yet. */
  private final Map<Integer, SegmentUse> recent = new HashMap<>();

  public JournalReferences(Keyspace keyspace, EntryStore entries) {
    this.keyspace = keyspace;
    this.entries = entries;
  }

  void add(BatchRow row, RowBatch rows) {
    int segment = segmentOf(row);
    SegmentUse before = recent.get(segment);
    if (before == null) {
      // An entry lies in one segment, so the counts of all others have been written.
      recent.clear();
      before = stored(segment).orElse(null);
    }
    SegmentUse after = with(before, row);
    recent.put(segment, after);
    rows.put(Keys.of(SEGMENT_USE, segment), after);
  }

  private static SegmentUse with(@Nullable SegmentUse before, BatchRow row) {
    SegmentUse use =
        before != null
            ? before
            : SegmentUse.newBuilder().setFirstOffset(row.getBaseOffset()).build();
    // Fetched batches need not come in the order of their offsets.
    return SegmentUse.newBuilder()
        .setBytes(use.getBytes() + row.getReference().getLength())
        .setFirstOffset(Math.min(use.getFirstOffset(), row.getBaseOffset()))
        .setLastOffset(Math.max(use.getLastOffset(), row.getLastOffset()))
        .build();
  }

  /** Adds what the batch refers to, if anything, to the bytes by segment. */
  public void countBytes(BatchRow row, Map<Integer, Long> bytes) {
    if (row.hasReference()) {
      bytes.merge(segmentOf(row), (long) row.getReference().getLength(), Long::sum);
    }
  }

  /** Subtracts the {@link #countBytes} of deleted batches. Call it once for each row batch. */
  public void release(Map<Integer, Long> bytes, RowBatch rows) {
    recent.clear();
    bytes.forEach(
        (segment, less) -> stored(segment).ifPresent(use -> lower(segment, use, less, rows)));
  }

  /** As {@link #release}, and counts the batches that take their place. */
  public void exchange(Map<Integer, Long> released, List<BatchRow> added, RowBatch rows) {
    var uses = new HashMap<Integer, SegmentUse>();
    for (BatchRow row : added) {
      if (row.hasReference()) {
        uses.compute(
            segmentOf(row),
            (segment, use) -> with(use != null ? use : stored(segment).orElse(null), row));
      }
    }
    release(Maps.filterKeys(released, segment -> !uses.containsKey(segment)), rows);
    uses.forEach((segment, use) -> lower(segment, use, released.getOrDefault(segment, 0L), rows));
  }

  private static void lower(int segment, SegmentUse use, long less, RowBatch rows) {
    if (use.getBytes() > less) {
      rows.put(
          Keys.of(SEGMENT_USE, segment), use.toBuilder().setBytes(use.getBytes() - less).build());
    } else {
      rows.delete(Keys.of(SEGMENT_USE, segment));
    }
  }

  /** Deletes the counts whose batches all lie below the offset, without reading a batch. */
  public void dropBefore(RowView view, long offset, RowBatch rows) {
    recent.clear();
    try (RowCursor uses = view.from(SEGMENT_USE, 0)) {
      for (; uses.hasRow(); uses.next()) {
        SegmentUse use = uses.value(SegmentUse.parser());
        if (use.getFirstOffset() >= offset) {
          return;
        }
        if (use.getLastOffset() < offset) {
          rows.delete(uses.key());
        }
      }
    }
  }

  /** Recomputes all counts from the batches. */
  public void recount() {
    var uses = new HashMap<Integer, SegmentUse>();
    try (RowCursor rows = keyspace.cursor()) {
      rows.forEach(
          BatchRows.BATCH,
          BatchRow.parser(),
          row -> {
            if (row.hasReference()) {
              uses.put(segmentOf(row), with(uses.get(segmentOf(row)), row));
            }
          });
    }
    RowBatch rows = new RowBatch().deleteAll(SEGMENT_USE);
    uses.forEach((segment, use) -> rows.put(Keys.of(SEGMENT_USE, segment), use));
    keyspace.write(rows);
  }

  /** Adds the bytes referred to in each segment from {@code firstSegment} on to the totals. */
  public void addLiveBytes(int firstSegment, Map<Integer, Long> totals) {
    // Not in the middle of a merge, which may be recomputing the counts.
    try (RowView view = keyspace.exclusively(keyspace::view);
        RowCursor uses = view.from(SEGMENT_USE, firstSegment)) {
      for (; uses.hasRow(); uses.next()) {
        int segment = Math.toIntExact(Keys.number(uses.key()));
        totals.merge(segment, uses.value(SegmentUse.parser()).getBytes(), Long::sum);
      }
    }
  }

  /** Copies every batch that lies in the segment into its row. No entry there may be unapplied. */
  public void copyOutOf(int segment) {
    // Not in the middle of a merge, which may be bringing references from a staging keyspace.
    Optional<SegmentUse> use = keyspace.exclusively(() -> stored(segment));
    if (use.isEmpty()) {
      return;
    }
    try (var view = new LogView(keyspace, entries);
        RowCursor rows =
            view.batchesEndingIn(use.get().getFirstOffset(), use.get().getLastOffset())) {
      for (; rows.hasRow(); rows.next()) {
        BatchRow row = rows.value(BatchRow.parser());
        if (row.hasReference() && segmentOf(row) == segment) {
          replaceIfUnchanged(row, view.resolve(row));
        }
      }
    }
    keyspace.exclusively(
        () -> keyspace.write(new RowBatch().delete(Keys.of(SEGMENT_USE, segment))));
  }

  /** Compaction or retention may have removed the batch meanwhile, and it must not come back. */
  private void replaceIfUnchanged(BatchRow row, BatchRow copy) {
    byte[] key = BatchRows.keyAt(row.getLastOffset());
    keyspace.exclusively(
        () -> {
          if (keyspace.find(key, BatchRow.parser()).filter(row::equals).isPresent()) {
            keyspace.write(new RowBatch().put(key, copy));
          }
        });
  }

  private int segmentOf(BatchRow row) {
    return entries.segmentOf(row.getReference().getAddress());
  }

  private Optional<SegmentUse> stored(int segment) {
    return keyspace.find(Keys.of(SEGMENT_USE, segment), SegmentUse.parser());
  }
}
