package dev.lockstep.statemachine.compaction;

import com.google.common.primitives.Longs;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.batches.RecordScanner;
import dev.lockstep.statemachine.compaction.KeyIndex.Latest;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Adds some whole batches to the {@link KeyIndex}, in short slices. It folds their keys on the
 * heap, so each is read and written once, however often it occurs.
 *
 * <p>The slices first note each batch's obsolete records, then write the keys, and last advance the
 * indexed offset. A step that is given up anywhere thus leaves only true rows, but some are ahead
 * of that offset. The {@link StepMark} tells the next one how far.
 */
final class IndexStep {
  /** RocksDB inserts sorted rows faster. To sort more at once would make a slice long. */
  private static final int KEYS_PER_SORT = 1 << 16;

  /** Writing a key takes about as long as reading this much. */
  private static final int BYTES_PER_KEY_WRITTEN = 256;

  private static final AtomicLong ATTEMPTS = new AtomicLong();

  private final long attempt = ATTEMPTS.incrementAndGet();
  private final long from;
  private final int maxKeys;
  private final long recentEnd;
  private final Optional<StepMark> inherited;
  private final KeyTable keys = new KeyTable();

  /** The one that the index has, unless it was dropped or another step has taken over. */
  private Optional<StepMark> mark;

  private long maxBytes;
  private long next;
  private long bytes;
  private boolean reading = true;
  private int[] order = new int[0];
  private int orderStart;
  private int written;

  /** It ends with the batch that exceeds either bound, if nothing ends it sooner. */
  IndexStep(LogView view, int maxKeys, long maxBytes) {
    this.maxKeys = maxKeys;
    this.maxBytes = maxBytes;
    from = KeyIndex.indexedOffset(view.rows());
    recentEnd = RecentKeys.end(view.rows());
    inherited = StepMark.find(view.rows());
    mark = inherited;
    next = from;
  }

  static long bytesOf(BatchHeader batch) {
    return IndexUpdater.bytesOf(batch.getUncompressedBytes(), batch.getRecordCount());
  }

  /** What it has read so far. */
  long bytes() {
    return bytes;
  }

  /** It reads no further than the batch that exceeds so many more bytes. */
  void endWithin(long moreBytes) {
    maxBytes = bytes + Math.min(maxBytes - bytes, moreBytes);
  }

  /** Whether the index is as this step has left it. */
  boolean isCurrent(LogView view) {
    return KeyIndex.indexedOffset(view.rows()) == from && StepMark.find(view.rows()).equals(mark);
  }

  /**
   * Does about {@code sliceBytes} of work, and returns whether that has finished the step.
   *
   * @param before the step need not read the batches from this offset on
   */
  boolean takeSlice(LogView view, long before, long sliceBytes, RowBatch rows) {
    if (reading) {
      read(view, before, sliceBytes, rows);
    }
    if (!reading) {
      writeKeys(Math.max(1, sliceBytes / BYTES_PER_KEY_WRITTEN), rows);
    }
    if (reading || written < keys.size()) {
      mark = Optional.of(StepMark.after(inherited, next, attempt));
      mark.get().addTo(rows);
      return false;
    }
    KeyIndex.setIndexedOffset(view.rows(), next, rows);
    if (mark.isPresent()) {
      inherited
          .filter(earlier -> earlier.end() > next)
          .ifPresentOrElse(earlier -> earlier.addTo(rows), () -> StepMark.clear(rows));
    }
    return true;
  }

  private void read(LogView view, long before, long sliceBytes, RowBatch rows) {
    long stable = view.stableOffset();
    long bytesBefore = bytes;
    var obsolete = new ObsoleteRecords.Writer(view.rows(), inherited.map(StepMark::end).orElse(0L));
    next = Math.max(next, view.head().getStartOffset());
    try (RowCursor stored = view.batchesFrom(next)) {
      for (; wantsMore(Math.min(before, stable)); stored.next()) {
        if (bytes - bytesBefore >= sliceBytes) {
          return;
        }
        BatchRow row = stored.hasRow() ? stored.value(BatchRow.parser()) : null;
        if (row == null || row.getBaseOffset() >= stable) {
          next = stable;
          break;
        }
        row = view.resolve(row);
        if (row.getBaseOffset() < recentEnd) {
          RecentKeys.forget(row, rows);
        }
        add(view, row, obsolete);
        obsolete.endBatch(row.getLastOffset(), rows);
        bytes += bytesOf(row.getHeader());
        next = row.getLastOffset() + 1;
      }
    }
    reading = false;
  }

  private boolean wantsMore(long end) {
    return next < end && bytes < maxBytes && keys.size() < maxKeys;
  }

  private void add(LogView view, BatchRow row, ObsoleteRecords.Writer obsolete) {
    boolean aborted = view.isAborted(row);
    for (var record = new RecordScanner(row); record.next(); ) {
      if (aborted) {
        obsolete.superseded(record.offset());
      } else if (record.hasKey()) {
        // A record without a key is from before the topic was compacted, and stays.
        replaceKey(view, record, obsolete);
      }
    }
  }

  private void replaceKey(LogView view, RecordScanner record, ObsoleteRecords.Writer obsolete) {
    byte[] name = KeyIndex.rowKey(record.key());
    int index = keys.indexOf(name);
    long earlier = keys.value(index) == KeyTable.NONE ? stored(view, name) : keys.value(index);
    // If the row is ahead, the step that wrote it has noted what this record supersedes.
    if (earlier != KeyTable.NONE && Latest.unpack(earlier).offset() < record.offset()) {
      obsolete.superseded(Latest.unpack(earlier).offset());
    }
    keys.setValue(index, new Latest(record.offset(), record.isTombstone()).pack());
    if (record.isTombstone()) {
      obsolete.tombstone(record.offset());
    }
  }

  private long stored(LogView view, byte[] name) {
    // An index that begins with this step has no rows, and any that are ahead would be ignored.
    byte[] value = from == 0 ? null : view.rows().get(name);
    return value == null ? KeyTable.NONE : Longs.fromByteArray(value);
  }

  private void writeKeys(long max, RowBatch rows) {
    for (long count = 0; count < max && written < keys.size(); count++, written++) {
      if (written == orderStart + order.length) {
        orderStart = written;
        order = keys.order(written, Math.min(keys.size(), written + KEYS_PER_SORT));
      }
      int index = order[written - orderStart];
      rows.put(keys.key(index), Longs.toByteArray(keys.value(index)));
    }
  }
}
