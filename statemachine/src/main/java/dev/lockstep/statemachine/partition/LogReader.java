package dev.lockstep.statemachine.partition;

import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.Slot;
import java.util.ArrayList;
import java.util.List;

/** Reads a partition up to the end that it had at one moment. Reads may block on the disk. */
public final class LogReader {
  /** More than a batch's description takes in a response, so that tiny batches fill one too. */
  private static final int BATCH_OVERHEAD_BYTES = 64;

  private final Slot slot;
  private final EntryStore entries;
  private final LogHead head;

  LogReader(Slot slot, EntryStore entries, LogHead head) {
    this.slot = slot;
    this.entries = entries;
    this.head = head;
  }

  public long startOffset() {
    return head.getStartOffset();
  }

  public long endOffset() {
    return head.getEndOffset();
  }

  /**
   * The batch that holds the offset, however large, and as many more as fit in {@code maxBytes}.
   *
   * @throws DamagedBatchException if the first is damaged; a later one ends the read before it
   */
  public List<StoredBatch> read(long offset, int maxBytes) {
    var batches = new ArrayList<StoredBatch>();
    if (offset >= endOffset()) {
      return batches;
    }
    try (EntryStore.Pin pin = entries.pin();
        RowCursor rows = slot.cursor()) {
      rows.seek(BatchRows.keyAt(offset));
      long bytes = 0;
      for (long next = offset; next < endOffset(); rows.next()) {
        BatchRow row = rowHolding(next, rows);
        bytes += BatchRows.payloadBytes(row) + BATCH_OVERHEAD_BYTES;
        if (bytes > maxBytes && !batches.isEmpty()) {
          break;
        }
        batches.add(BatchRows.toStored(row, entries));
        next = BatchRows.lastOffset(row) + 1;
      }
    } catch (DamagedBatchException e) {
      if (batches.isEmpty()) {
        throw e;
      }
    }
    return batches;
  }

  /** The first record whose timestamp is at or after the time; the end offset if there is none. */
  public long offsetAt(long timestampMs) {
    long next = firstBatchReaching(timestampMs);
    while (next < endOffset()) {
      for (Record record : StoredRecords.decode(read(next, 0).get(0))) {
        if (record.getOffset() >= next && record.getTimestampMs() >= timestampMs) {
          return record.getOffset();
        }
        next = Math.max(next, record.getOffset() + 1);
      }
    }
    return endOffset();
  }

  private long firstBatchReaching(long timestampMs) {
    long low = startOffset();
    long high = endOffset();
    try (RowCursor rows = slot.cursor()) {
      while (low < high) {
        long middle = (low + high) >>> 1;
        rows.seek(BatchRows.keyAt(middle));
        BatchRow row = rowHolding(middle, rows);
        if (row.getTimestampCeilingMs() >= timestampMs) {
          high = row.getBaseOffset();
        } else {
          low = BatchRows.lastOffset(row) + 1;
        }
      }
    }
    return low;
  }

  private static BatchRow rowHolding(long offset, RowCursor rows) {
    if (rows.hasRowOf(BatchRows.BATCH)) {
      BatchRow row = rows.value(BatchRow.parser());
      if (row.getBaseOffset() <= offset) {
        return row;
      }
    }
    throw new DamagedBatchException(offset, "is missing");
  }
}
