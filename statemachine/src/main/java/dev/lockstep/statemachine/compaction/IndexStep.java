package dev.lockstep.statemachine.compaction;

import com.google.common.primitives.Longs;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.batches.RecordScanner;
import dev.lockstep.statemachine.compaction.KeyIndex.Latest;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;

/**
 * Adds some whole batches to the {@link KeyIndex}. Their keys are read and written once each, and
 * in order, so a record costs less the more of them a step has.
 */
final class IndexStep {
  private final LogView view;
  private final RowBatch rows;
  private final ObsoleteRecords.Writer obsolete = new ObsoleteRecords.Writer();
  private final SortedKeys keys = new SortedKeys();

  /** By the index of a record's key: its packed {@link Latest}, and its batch's last offset. */
  private long[] records = new long[0];

  private long[] batches = new long[0];
  private long next;
  private long bytes;

  /** Takes the stable batches from the offset on, up to the one that exceeds {@code maxBytes}. */
  IndexStep(LogView view, long from, long maxBytes, RowBatch rows) {
    this.view = view;
    this.rows = rows;
    next = Math.max(from, view.head().getStartOffset());
    readBatches(maxBytes);
    int[] order = keys.order();
    for (int place = 0; place < order.length; ) {
      place = replaceKey(order, place);
    }
    obsolete.addTo(rows);
  }

  static long bytesOf(BatchHeader batch) {
    return IndexUpdater.bytesOf(batch.getUncompressedBytes(), batch.getRecordCount());
  }

  /** The offset after the last batch. */
  long end() {
    return next;
  }

  long bytes() {
    return bytes;
  }

  private void readBatches(long maxBytes) {
    long end = view.stableOffset();
    long recentEnd = RecentKeys.end(view.rows());
    try (RowCursor stored = view.batchesFrom(next)) {
      for (; bytes < maxBytes && next < end; stored.next()) {
        BatchRow row = stored.hasRow() ? stored.value(BatchRow.parser()) : null;
        if (row == null || row.getBaseOffset() >= end) {
          next = end;
          return;
        }
        row = view.resolve(row);
        if (row.getBaseOffset() < recentEnd) {
          RecentKeys.forget(row, rows);
        }
        if (view.isAborted(row)) {
          addAborted(row);
        } else {
          add(row);
        }
        bytes += bytesOf(row.getHeader());
        next = row.getLastOffset() + 1;
      }
    }
  }

  private void addAborted(BatchRow row) {
    for (var record = new RecordScanner(row); record.next(); ) {
      obsolete.aborted(record.offset(), row.getLastOffset());
    }
  }

  private void add(BatchRow row) {
    for (var record = new RecordScanner(row); record.next(); ) {
      // A record without a key is from before the topic was compacted, and stays.
      if (record.hasKey()) {
        int index = keys.add(KeyIndex.rowKey(record.key()));
        records = Longs.ensureCapacity(records, index + 1, index / 2);
        batches = Longs.ensureCapacity(batches, index + 1, index / 2);
        records[index] = new Latest(record.offset(), record.isTombstone()).pack();
        batches[index] = row.getLastOffset();
        if (record.isTombstone()) {
          obsolete.tombstone(record.offset(), row.getLastOffset());
        }
      }
    }
  }

  /** Does the records of the key at a place in the order, and returns the place after them. */
  private int replaceKey(int[] order, int first) {
    byte[] name = keys.get(order[first]);
    byte[] earlier = view.rows().get(name);
    if (earlier != null) {
      obsolete.superseded(Latest.parse(earlier).offset(), batches[order[first]]);
    }
    int last = first;
    for (; last + 1 < order.length && keys.areEqual(order[last], order[last + 1]); last++) {
      obsolete.superseded(Latest.unpack(records[order[last]]).offset(), batches[order[last + 1]]);
    }
    rows.put(name, Longs.toByteArray(records[order[last]]));
    return last + 1;
  }
}
