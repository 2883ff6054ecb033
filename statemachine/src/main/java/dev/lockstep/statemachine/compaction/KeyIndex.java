package dev.lockstep.statemachine.compaction;

import com.google.common.hash.Hashing;
import com.google.common.primitives.Longs;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.IndexHead;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.batches.RecordScanner;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.RowView;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * The latest committed record of each key of a compacted partition, and which records are
 * superseded or aborted. It ends at the last stable offset, where {@link RecentKeys} goes on.
 *
 * <p>It is derived from the stored batches alone, so it is local: it is neither digested nor sent,
 * and can be dropped and built again. It may list records that are gone, which affects no result.
 */
public record KeyIndex(Keyspace keyspace, EntryStore entries) {
  private static final char HEAD = 'I';
  private static final char KEY = 'K';

  /** A longer key is indexed by its SHA-256, which is one byte longer than this. */
  private static final int MAX_PLAIN_KEY_BYTES = 31;

  /** A step ends with the batch that exceeds either. They bound its memory and the wait for it. */
  private static final int STEP_BYTES = 1 << 20;

  private static final int STEP_RECORDS = 16_384;

  /** A key's latest record. */
  public record Latest(long offset, boolean tombstone) {
    static Latest parse(byte[] value) {
      long packed = Longs.fromByteArray(value);
      return new Latest(packed >>> 1, (packed & 1) != 0);
    }

    byte[] toBytes() {
      return Longs.toByteArray(offset << 1 | (tombstone ? 1 : 0));
    }

    /** A tombstone counts as absent, so that purging it affects no result. */
    public OptionalLong liveOffset(long startOffset) {
      return tombstone || offset < startOffset ? OptionalLong.empty() : OptionalLong.of(offset);
    }
  }

  /** A key's records within one step: the batch of the first, and the last. */
  private record Run(long firstBatch, Latest latest) {}

  public static void clear(RowBatch rows) {
    rows.delete(Keys.of(HEAD)).deleteAll(KEY);
    ObsoleteRecords.clearBefore(Long.MAX_VALUE, rows);
    RecentKeys.clear(rows);
  }

  /** Every record below this offset is in the index. */
  public static long indexedOffset(RowView rows) {
    return headOf(rows).getIndexedOffset();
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

  /** Like {@link #advanceBy}, and goes on beyond the last stable offset, for {@link #find}. */
  public void prepareSearch(long bytes) {
    advanceBy(bytes);
    for (long left = bytes; left > 0; ) {
      long read = ifCompacted(view -> RecentKeys.extend(view, STEP_BYTES, keyspace), 0L);
      left = read == 0 ? 0 : left - read;
    }
  }

  /** Indexes everything that is stable, however long that takes. */
  public void catchUp() {
    advanceBy(Long.MAX_VALUE);
  }

  /** Indexes about so many bytes of the next batches, uncompressed. */
  public void advanceBy(long bytes) {
    for (long left = bytes; left > 0; ) {
      long max = Math.min(left, STEP_BYTES);
      long read = ifCompacted(view -> step(view, max), 0L);
      left = read == 0 ? 0 : left - read;
    }
  }

  /** Takes one step. Returns whether there was nothing to do. */
  public boolean advance() {
    return ifCompacted(view -> step(view, STEP_BYTES) == 0, true);
  }

  private <T> T ifCompacted(Function<LogView, T> step, T otherwise) {
    return keyspace.exclusively(
        () -> {
          try (var view = new LogView(keyspace, entries)) {
            return view.head().getPolicy().getCompact() ? step.apply(view) : otherwise;
          }
        });
  }

  /** Returns the bytes read, which are 0 only if the index has reached the end. */
  private long step(LogView view, long bytes) {
    IndexHead index = headOf(view.rows());
    long end = view.stableOffset();
    if (index.getIndexedOffset() >= end) {
      return 0;
    }
    var runs = new TreeMap<byte[], Run>(Arrays::compareUnsigned);
    var obsolete = new ObsoleteRecords.Writer();
    var rows = new RowBatch();
    long recentEnd = RecentKeys.end(view.rows());
    long next = Math.max(index.getIndexedOffset(), view.head().getStartOffset());
    long read = 0;
    try (RowCursor batches = view.batchesFrom(next)) {
      for (long records = 0; read < bytes && records < STEP_RECORDS && next < end; ) {
        if (!batches.hasRow()) {
          next = end;
          break;
        }
        BatchRow row = view.resolve(batches.value(BatchRow.parser()));
        if (row.getBaseOffset() >= end) {
          next = end;
          break;
        }
        if (row.getBaseOffset() < recentEnd) {
          RecentKeys.forget(row, rows);
        }
        if (view.isAborted(row)) {
          addAborted(row, obsolete);
        } else {
          collect(row, runs, obsolete);
        }
        read += row.getHeader().getUncompressedBytes();
        records += row.getHeader().getRecordCount();
        next = row.getLastOffset() + 1;
        batches.next();
      }
    }
    runs.forEach(
        (key, run) -> {
          byte[] earlier = view.rows().get(key);
          if (earlier != null) {
            obsolete.superseded(Latest.parse(earlier).offset(), run.firstBatch());
          }
          rows.put(key, run.latest().toBytes());
        });
    obsolete.addTo(rows);
    keyspace.write(rows.put(Keys.of(HEAD), index.toBuilder().setIndexedOffset(next).build()));
    return read;
  }

  private static void addAborted(BatchRow row, ObsoleteRecords.Writer obsolete) {
    for (var record = new RecordScanner(row); record.next(); ) {
      obsolete.aborted(record.offset(), row.getLastOffset());
    }
  }

  private static void collect(
      BatchRow row, Map<byte[], Run> runs, ObsoleteRecords.Writer obsolete) {
    long batch = row.getLastOffset();
    for (var record = new RecordScanner(row); record.next(); ) {
      // A record without a key is from before the topic was compacted, and stays.
      if (record.hasKey()) {
        var latest = new Latest(record.offset(), record.isTombstone());
        runs.merge(
            rowKey(record.key()),
            new Run(batch, latest),
            (earlier, later) -> {
              obsolete.superseded(earlier.latest().offset(), batch);
              return new Run(earlier.firstBatch(), latest);
            });
        if (latest.tombstone()) {
          obsolete.tombstone(latest.offset(), batch);
        }
      }
    }
  }

  /**
   * Takes one step of deleting keys whose records are gone, once there may be enough of them to
   * justify a scan of all keys. Returns whether nothing is left to do.
   */
  public boolean sweep() {
    return ifCompacted(this::sweep, true);
  }

  private boolean sweep(LogView view) {
    LogHead log = view.head();
    IndexHead.Builder index = headOf(view.rows()).toBuilder();
    var rows = new RowBatch();
    if (index.getSweepKey().isEmpty()) {
      if (4 * (log.getDroppedRecords() - index.getSweptRecords()) <= log.getSums().getRecords()) {
        return true;
      }
      index.setSweptRecords(log.getDroppedRecords()).setSweepKey(ByteString.copyFrom(Keys.of(KEY)));
      ObsoleteRecords.clearBefore(log.getStartOffset(), rows);
    }
    try (RowCursor keys = view.rows().between(index.getSweepKey().toByteArray(), Keys.after(KEY))) {
      for (int seen = 0; seen < STEP_RECORDS / 4 && keys.hasRow(); seen++, keys.next()) {
        Latest latest = Latest.parse(keys.value());
        if (latest.offset() < log.getStartOffset()
            || (latest.tombstone() && latest.offset() < log.getCleaning().getPurgedEnd())) {
          byte[] key = keys.key();
          rows.delete(key).frees(Keys.of(KEY), Keys.after(KEY), key.length + Long.BYTES);
        }
      }
      index.setSweepKey(keys.hasRow() ? ByteString.copyFrom(keys.key()) : ByteString.EMPTY);
    }
    keyspace.write(rows.put(Keys.of(HEAD), index.build()));
    return false;
  }

  private static IndexHead headOf(RowView rows) {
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
