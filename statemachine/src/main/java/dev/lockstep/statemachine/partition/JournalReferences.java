package dev.lockstep.statemachine.partition;

import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.SegmentUse;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.Slot;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Accounts, segment by segment, for the batches that one slot's rows point to in the journal. */
public final class JournalReferences {
  static final char SEGMENT_USE = 'u';

  private final Slot slot;
  private final EntryStore entries;

  /** The accounts that the entry being applied has touched, or the last one did. */
  private final Map<Integer, SegmentUse> recent = new HashMap<>();

  public JournalReferences(Slot slot, EntryStore entries) {
    this.slot = slot;
    this.entries = entries;
  }

  void add(BatchRow row, RowBatch rows) {
    int segment = entries.segmentOf(row.getReference().getAddress());
    SegmentUse before = recent.get(segment);
    if (before == null) {
      // An entry lies in one segment, so the accounts of all others have been written.
      recent.clear();
      before =
          stored(segment)
              .orElse(SegmentUse.newBuilder().setFirstOffset(row.getBaseOffset()).build());
    }
    SegmentUse after =
        before.toBuilder()
            .setBytes(before.getBytes() + row.getReference().getLength())
            .setLastOffset(BatchRows.lastOffset(row))
            .build();
    recent.put(segment, after);
    rows.put(Keys.of(SEGMENT_USE, segment), after);
  }

  /** Adds the bytes referred to in each segment from {@code firstSegment} on to the totals. */
  public void addLiveBytes(int firstSegment, Map<Integer, Long> totals) {
    try (RowCursor rows = slot.cursor()) {
      for (rows.seek(Keys.of(SEGMENT_USE, firstSegment)); rows.hasRowOf(SEGMENT_USE); rows.next()) {
        int segment = Math.toIntExact(Keys.number(rows.key()));
        totals.merge(segment, rows.value(SegmentUse.parser()).getBytes(), Long::sum);
      }
    }
  }

  /** Copies every batch that lies in the segment into its row. No entry there may be unapplied. */
  public void copyOutOf(int segment) {
    Optional<SegmentUse> use = stored(segment);
    if (use.isEmpty()) {
      return;
    }
    try (RowCursor rows = slot.cursor()) {
      rows.seek(BatchRows.keyAt(use.get().getFirstOffset()));
      while (rows.hasRowOf(BatchRows.BATCH)
          && Keys.number(rows.key()) <= use.get().getLastOffset()) {
        BatchRow row = rows.value(BatchRow.parser());
        if (row.hasReference() && entries.segmentOf(row.getReference().getAddress()) == segment) {
          slot.write(new RowBatch().put(rows.key(), BatchRows.resolve(row, entries)));
        }
        rows.next();
      }
    }
    slot.write(new RowBatch().delete(Keys.of(SEGMENT_USE, segment)));
  }

  private Optional<SegmentUse> stored(int segment) {
    try (RowCursor rows = slot.cursor()) {
      return rows.find(Keys.of(SEGMENT_USE, segment), SegmentUse.parser());
    }
  }
}
