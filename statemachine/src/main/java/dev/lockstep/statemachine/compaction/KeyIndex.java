package dev.lockstep.statemachine.compaction;

import com.google.common.hash.Hashing;
import com.google.common.primitives.Longs;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.IndexHead;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Sums;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.RowView;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * The latest committed record of each key of a compacted partition, and which records are
 * superseded or aborted. An {@link IndexUpdater} brings it up to the last stable offset, where
 * {@link RecentKeys} goes on.
 *
 * <p>It is derived from the stored batches alone, so it is local: it is neither digested nor sent,
 * and can be dropped and built again. It may list records that are gone, which affects no result.
 */
public final class KeyIndex {
  private static final char HEAD = 'I';
  private static final char KEY = 'K';

  /** A longer key is indexed by its SHA-256, which is one byte longer than this. */
  private static final int MAX_PLAIN_KEY_BYTES = 31;

  private static final int KEYS_PER_SWEEP = 4096;

  /** A key's latest record. */
  public record Latest(long offset, boolean tombstone) {
    static Latest parse(byte[] value) {
      return unpack(Longs.fromByteArray(value));
    }

    static Latest unpack(long packed) {
      return new Latest(packed >>> 1, (packed & 1) != 0);
    }

    long pack() {
      return offset << 1 | (tombstone ? 1 : 0);
    }

    /** A tombstone counts as absent, so that purging it affects no result. */
    public OptionalLong liveOffset(long startOffset) {
      return tombstone || offset < startOffset ? OptionalLong.empty() : OptionalLong.of(offset);
    }
  }

  private KeyIndex() {}

  public static void clear(RowBatch rows) {
    rows.delete(Keys.of(HEAD)).deleteAll(KEY);
    ObsoleteRecords.clearBefore(Long.MAX_VALUE, rows);
    RecentKeys.clear(rows);
    StepMark.clear(rows);
  }

  /** Every record below this offset is in the index. */
  public static long indexedOffset(RowView rows) {
    return headOf(rows).getIndexedOffset();
  }

  /** Whether all that is stable below the offset is indexed. */
  static boolean covers(LogView view, long offset) {
    return indexedOffset(view.rows()) >= Math.min(offset, view.stableOffset());
  }

  /** About how much of the log is not indexed, as {@link IndexUpdater#bytesOf} counts it. */
  static long lagBytes(LogView view) {
    LogHead log = view.head();
    // Beyond the last stable offset, only what is not searchable is left to do.
    long done =
        covers(view, Long.MAX_VALUE) ? searchableOffset(view.rows()) : indexedOffset(view.rows());
    long from = Math.max(done, log.getStartOffset());
    long position = view.batchFrom(from).map(BatchRow::getPosition).orElse(log.getAppendedBytes());
    // Offsets and positions also count what compaction has removed.
    Sums all = log.getSums();
    long stored = Math.min(log.getAppendedBytes() - position, all.getBytes());
    // Positions count compressed bytes, so the log's average ratio stands in for these batches'.
    double expansion = (double) all.getUncompressedBytes() / Math.max(1, all.getBytes());
    return IndexUpdater.bytesOf(
        (long) (stored * expansion), Math.min(log.getEndOffset() - from, all.getRecords()));
  }

  /** {@link #find} covers the records below this offset. */
  public static long searchableOffset(RowView rows) {
    return Math.max(indexedOffset(rows), RecentKeys.end(rows));
  }

  /** The offset of the key's latest committed record. Empty if the key is absent. */
  public static OptionalLong find(LogView view, ByteString key) {
    byte[] name = rowKey(key);
    return RecentKeys.find(view, name, indexedOffset(view.rows()))
        .or(() -> Optional.ofNullable(view.rows().get(name)).map(Latest::parse))
        .map(latest -> latest.liveOffset(view.head().getStartOffset()))
        .orElse(OptionalLong.empty());
  }

  static void setIndexedOffset(RowView view, long offset, RowBatch rows) {
    rows.put(Keys.of(HEAD), headOf(view).toBuilder().setIndexedOffset(offset).build());
  }

  /**
   * Takes one step of deleting keys whose records are gone, once there may be enough of them to
   * justify a scan of all keys. Returns whether there was nothing to do.
   */
  static boolean sweep(LogView view, RowBatch rows) {
    LogHead log = view.head();
    IndexHead.Builder index = headOf(view.rows()).toBuilder();
    if (index.getSweepKey().isEmpty()) {
      if (4 * (log.getDroppedRecords() - index.getSweptRecords()) <= log.getSums().getRecords()) {
        return true;
      }
      index.setSweptRecords(log.getDroppedRecords()).setSweepKey(ByteString.copyFrom(Keys.of(KEY)));
      ObsoleteRecords.clearBefore(log.getStartOffset(), rows);
    }
    try (RowCursor keys = view.rows().between(index.getSweepKey().toByteArray(), Keys.after(KEY))) {
      for (int seen = 0; seen < KEYS_PER_SWEEP && keys.hasRow(); seen++, keys.next()) {
        Latest latest = Latest.parse(keys.value());
        if (latest.offset() < log.getStartOffset()
            || (latest.tombstone() && latest.offset() < log.getCleaning().getPurgedEnd())) {
          byte[] key = keys.key();
          rows.delete(key).frees(Keys.of(KEY), Keys.after(KEY), key.length + Long.BYTES);
        }
      }
      index.setSweepKey(keys.hasRow() ? ByteString.copyFrom(keys.key()) : ByteString.EMPTY);
    }
    rows.put(Keys.of(HEAD), index.build());
    return false;
  }

  static IndexHead headOf(RowView rows) {
    return rows.find(Keys.of(HEAD), IndexHead.parser()).orElse(IndexHead.getDefaultInstance());
  }

  static byte[] rowKey(ByteString key) {
    ByteString name =
        key.size() <= MAX_PLAIN_KEY_BYTES
            ? key
            : ByteString.copyFrom(Hashing.sha256().hashBytes(key.asReadOnlyByteBuffer()).asBytes());
    var row = new byte[1 + name.size()];
    row[0] = KEY;
    name.copyTo(row, 1);
    return row;
  }
}
