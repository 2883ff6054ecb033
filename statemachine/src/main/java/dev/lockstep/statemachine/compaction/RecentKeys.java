package dev.lockstep.statemachine.compaction;

import com.google.common.primitives.Longs;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.RecentRecord;
import dev.lockstep.internal.state.TransactionTag;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.batches.RecordScanner;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.RowView;
import java.nio.ByteBuffer;
import java.util.Optional;

/**
 * Every record of each key between the {@link KeyIndex} and the end of the log, where an open
 * transaction leaves it undecided which is the latest. Local, and built only when a key is looked
 * up.
 */
public final class RecentKeys {
  private static final char RECORD = 'P';
  private static final byte[] END = Keys.of('Q');

  private RecentKeys() {}

  public static void clear(RowBatch rows) {
    rows.delete(END).deleteAll(RECORD);
  }

  static long end(RowView rows) {
    byte[] end = rows.get(END);
    return end == null ? 0 : Longs.fromByteArray(end);
  }

  /** The key's latest committed record from the offset on. */
  static Optional<KeyIndex.Latest> find(LogView view, byte[] name, long from) {
    if (end(view.rows()) <= from) {
      return Optional.empty();
    }
    try (RowCursor newestFirst =
        view.rows().between(keyOf(name, Long.MAX_VALUE - 1), keyOf(name, from - 1))) {
      for (; newestFirst.hasRow(); newestFirst.next()) {
        RecentRecord record = newestFirst.value(RecentRecord.parser());
        TransactionTag tag = record.getTransaction();
        if (!record.hasTransaction() || !(view.isOpen(tag) || view.isAborted(tag))) {
          return Optional.of(
              new KeyIndex.Latest(offsetOf(newestFirst.key()), record.getTombstone()));
        }
      }
      return Optional.empty();
    }
  }

  /** The index must have reached the last stable offset. Returns the bytes read, 0 at the end. */
  static long extend(LogView view, long bytes, RowBatch rows) {
    long next = KeyIndex.searchableOffset(view.rows());
    long read = 0;
    try (RowCursor batches = view.batchesFrom(next)) {
      for (; read < bytes && batches.hasRow(); batches.next()) {
        BatchRow row = view.resolve(batches.value(BatchRow.parser()));
        add(row, rows);
        read += IndexStep.bytesOf(row.getHeader());
        next = row.getLastOffset() + 1;
      }
    }
    rows.put(END, Longs.toByteArray(next));
    return read;
  }

  private static void add(BatchRow row, RowBatch rows) {
    RecentRecord.Builder recent = RecentRecord.newBuilder();
    if (row.hasTransaction()) {
      recent.setTransaction(row.getTransaction());
    }
    for (var record = new RecordScanner(row); record.next(); ) {
      if (record.hasKey()) {
        rows.put(keyOf(record), recent.setTombstone(record.isTombstone()).build());
      }
    }
  }

  /** The index has reached the batch. */
  static void forget(BatchRow row, RowBatch rows) {
    for (var record = new RecordScanner(row); record.next(); ) {
      if (record.hasKey()) {
        rows.delete(keyOf(record));
      }
    }
  }

  private static byte[] keyOf(RecordScanner record) {
    return keyOf(KeyIndex.rowKey(record.key()), record.offset());
  }

  /** The length keeps a name apart from those that begin with it. A later offset sorts first. */
  private static byte[] keyOf(byte[] name, long offset) {
    return ByteBuffer.allocate(2 + name.length + Long.BYTES)
        .put((byte) RECORD)
        .put((byte) name.length)
        .put(name)
        .putLong(Long.MAX_VALUE - 1 - offset)
        .array();
  }

  private static long offsetOf(byte[] key) {
    return Long.MAX_VALUE - 1 - ByteBuffer.wrap(key).getLong(key.length - Long.BYTES);
  }
}
