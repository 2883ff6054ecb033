package dev.lockstep.statemachine.batches;

import dev.lockstep.internal.state.AbortRow;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Range;
import dev.lockstep.internal.state.Sums;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import java.util.HashMap;
import java.util.List;

/** Appends, rewrites and drops batches, and keeps the ranges and the head consistent with them. */
public final class LogWriter {
  /**
   * A range closes at either bound. Replicas must agree on them. A range is the least that a
   * snapshot transfer or a repair moves.
   */
  private static final int RANGE_BYTES = 4 << 20;

  private static final int RANGE_BATCHES = 1024;

  /** About what a row takes beside its payload. */
  private static final int ROW_BYTES = 60;

  /** A batch, and the batches that take its place; there may be none. */
  public record Rewrite(BatchRow before, List<BatchRow> after) {}

  private final LogHead.Builder head;
  private final JournalReferences references;

  public LogWriter(LogHead.Builder head, JournalReferences references) {
    this.head = head;
    this.references = references;
  }

  /** Gives the batch its offsets. The row has its header, time and location. */
  public BatchRow append(BatchRow.Builder draft, RowBatch rows) {
    long end = Math.addExact(head.getEndOffset(), draft.getHeader().getRecordCount());
    return place(draft.setBaseOffset(head.getEndOffset()).setLastOffset(end - 1), rows);
  }

  /** As {@link #append}, for a row that has its offsets and ends beyond the log. */
  public BatchRow place(BatchRow.Builder draft, RowBatch rows) {
    skipTo(draft.getBaseOffset());
    BatchHeader header = draft.getHeader();
    long timeMs = draft.getAppendTimeMs();
    long impliedMs = draft.hasOriginalTimeMs() ? draft.getOriginalTimeMs() : timeMs;
    long newest = Math.max(header.getMaxTimestampMs(), header.getTakesAppendTime() ? impliedMs : 0);
    long end = draft.getLastOffset() + 1;
    BatchRow row =
        draft
            .setPosition(head.getAppendedBytes())
            .setTimestampCeilingMs(Math.max(head.getTimestampCeilingMs(), newest))
            .build();
    rows.put(BatchRows.keyAt(row.getLastOffset()), row);
    if (row.hasReference()) {
      references.add(row, rows);
    }

    Sums sums = Digests.of(row);
    if (head.getSums().getBatches() == 0) {
      head.setOldestAppendMs(timeMs);
    }
    if (header.getHasTombstone()) {
      head.setTombstonesEnd(end);
    }
    head.setEndOffset(end)
        .setTimestampCeilingMs(row.getTimestampCeilingMs())
        .setAppendedBytes(head.getAppendedBytes() + sums.getBytes())
        .setSums(Digests.plus(head.getSums(), sums));
    extendOpenRange(row, sums, rows);
    return row;
  }

  /** Moves the end up to the offset, over a gap that readers must not mistake for damage. */
  public void skipTo(long offset) {
    if (offset > head.getEndOffset()) {
      head.setEndOffset(offset).getCleaningBuilder().setGapsEnd(offset);
    }
  }

  private void extendOpenRange(BatchRow row, Sums sums, RowBatch rows) {
    Range open = head.getOpenRange();
    Range range =
        Range.newBuilder()
            .setFirstOffset(head.hasOpenRange() ? open.getFirstOffset() : row.getBaseOffset())
            .setLastOffset(row.getLastOffset())
            .setSums(Digests.plus(open.getSums(), sums))
            .build();
    if (range.getSums().getUncompressedBytes() >= RANGE_BYTES
        || range.getSums().getBatches() >= RANGE_BATCHES) {
      rows.put(Keys.of(BatchRows.RANGE, range.getLastOffset()), range);
      head.clearOpenRange();
    } else {
      head.setOpenRange(range);
    }
  }

  /** The view must be current, and the rewrites in order of offset. */
  public void rewrite(LogView view, List<Rewrite> rewrites, RowBatch rows) {
    var freed = new HashMap<Integer, Long>();
    Range range = null;
    for (Rewrite rewrite : rewrites) {
      BatchRow before = rewrite.before();
      if (range == null || range.getLastOffset() < before.getLastOffset()) {
        range =
            view.rangeFrom(before.getLastOffset())
                .orElseThrow(() -> new DamagedBatchException(before, "belong to no range"));
      }
      Sums lost = Digests.of(before);
      byte[] key = BatchRows.keyAt(before.getLastOffset());
      rows.delete(key).frees(key, BatchRows.keyAt(before.getLastOffset() + 1), space(lost));
      for (BatchRow row : rewrite.after()) {
        rows.put(BatchRows.keyAt(row.getLastOffset()), row);
        lost = Digests.minus(lost, Digests.of(row));
      }
      range = shrink(range, lost, rows);
      references.countBytes(before, freed);
    }
    references.release(freed, rows);
  }

  /** Advances the start offset. A batch that straddles it stays whole. The view must be current. */
  public void dropBefore(LogView view, long offset, RowBatch rows) {
    long start = head.getStartOffset();
    if (offset > start) {
      Sums before = head.getSums();
      view.rangesFrom(start)
          .takeWhile(range -> range.getFirstOffset() < offset)
          .forEach(range -> shrink(range, sumsBefore(view, range, offset), rows));
      Sums dropped = Digests.minus(before, head.getSums());
      rows.deleteRange(BatchRows.keyAt(start), BatchRows.keyAt(offset))
          .frees(BatchRows.keyAt(start), BatchRows.keyAt(offset), space(dropped));
      references.dropBefore(view.rows(), offset, rows);
      dropAbortsBefore(view, offset, rows);
      head.setStartOffset(offset)
          .setDroppedRecords(head.getDroppedRecords() + dropped.getRecords());
    }
    view.batchFrom(head.getStartOffset())
        .ifPresent(oldest -> head.setOldestAppendMs(oldest.getAppendTimeMs()));
  }

  /** No aborted record may be left below the offset: without its marker it reads as committed. */
  public static void dropAbortsBefore(LogView view, long offset, RowBatch rows) {
    if (view.head().getAbortedEnd() == 0) {
      return;
    }
    byte[] end = Keys.of(BatchRows.ABORT, offset);
    try (RowCursor aborts = view.rows().between(Keys.of(BatchRows.ABORT), end)) {
      if (aborts.hasRow()) {
        rows.deleteRange(aborts.key(), end);
      }
      for (; aborts.hasRow(); aborts.next()) {
        if (aborts.value(AbortRow.parser()).getEndOffset() > offset) {
          rows.put(aborts.key(), aborts.value());
        }
      }
    }
  }

  private static Sums sumsBefore(LogView view, Range range, long offset) {
    if (range.getLastOffset() < offset) {
      return range.getSums();
    }
    Sums sums = Digests.NOTHING;
    long first = Math.max(range.getFirstOffset(), view.head().getStartOffset());
    try (RowCursor batches = view.batchesEndingIn(first, offset - 1)) {
      for (; batches.hasRow(); batches.next()) {
        sums = Digests.plus(sums, Digests.of(batches.value(BatchRow.parser())));
      }
    }
    return sums;
  }

  private Range shrink(Range range, Sums lost, RowBatch rows) {
    head.setSums(Digests.minus(head.getSums(), lost));
    Range rest = range.toBuilder().setSums(Digests.minus(range.getSums(), lost)).build();
    boolean empty = rest.getSums().getBatches() == 0;
    byte[] key = Keys.of(BatchRows.RANGE, range.getLastOffset());
    if (head.hasOpenRange() && head.getOpenRange().getFirstOffset() == range.getFirstOffset()) {
      if (empty) {
        head.clearOpenRange();
      } else {
        head.setOpenRange(rest);
      }
    } else if (empty) {
      rows.delete(key);
    } else {
      rows.put(key, rest);
    }
    return rest;
  }

  private static long space(Sums sums) {
    return sums.getBytes() + ROW_BYTES * sums.getBatches();
  }
}
