package dev.lockstep.statemachine.partition;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.BlockingTransaction;
import dev.lockstep.api.v1.Cursor;
import dev.lockstep.api.v1.Encoding;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Cleaning;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.OpenRow;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.DamagedBatchException;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.batches.StoredRecords;
import dev.lockstep.statemachine.compaction.KeyIndex;
import dev.lockstep.statemachine.replica.BatchLease;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Reads a point-in-time view of a partition. Reads may block on the disk. */
public final class LogReader implements PageSource {
  /** More than a batch's metadata takes in a response, so that tiny batches fill one too. */
  static final int BATCH_OVERHEAD_BYTES = 64;

  /** Some batches, and the offset after them and after any gap that ends the log. */
  public record Page(List<StoredBatch> batches, long nextOffset) {}

  private final LogView view;

  private final Isolation isolation;

  LogReader(LogView view, Isolation isolation) {
    this.view = view;
    this.isolation = isolation;
  }

  @Override
  public LogHead head() {
    return view.head();
  }

  @Override
  public long endOffset() {
    return endOffset(view.head(), isolation);
  }

  /** For a committed read, the log ends at the last stable offset. */
  public static long endOffset(LogHead head, Isolation isolation) {
    return isolation == Isolation.ISOLATION_UNCOMMITTED
        ? head.getEndOffset()
        : BatchRows.stableOffset(head);
  }

  /**
   * For a reader that begins now at the offset. Above 0 it may have read earlier records, so it can
   * ignore only the tombstones that are already purged.
   */
  public static Cursor cursorAt(long offset, LogHead head) {
    Cleaning cleaning = head.getCleaning();
    return Cursor.newBuilder()
        .setCleanedOffset(offset == 0 ? cleaning.getCleanedOffset() : cleaning.getPurgedEnd())
        .setRecoveries(head.getRecoveries())
        .build();
  }

  /** The first offset of the open transaction that keeps a read from going on at the offset. */
  public static OptionalLong blockedAt(LogHead head, long offset, Isolation isolation) {
    long end = endOffset(head, isolation);
    return offset >= end && end < head.getEndOffset() ? OptionalLong.of(end) : OptionalLong.empty();
  }

  @Override
  public Optional<BlockingTransaction> blockingTransaction(long offset) {
    if (blockedAt(view.head(), offset, isolation).isEmpty()) {
      return Optional.empty();
    }
    try (RowCursor rows =
        view.rows().between(Keys.of(BatchRows.OPEN), Keys.after(BatchRows.OPEN))) {
      for (; rows.hasRow(); rows.next()) {
        OpenRow open = rows.value(OpenRow.parser());
        if (open.getFirstOffset() == endOffset()) {
          return Optional.of(
              BlockingTransaction.newBuilder()
                  .setTransactionalId(open.getTransaction().getTransactionalId())
                  .setFirstOffset(open.getFirstOffset())
                  .build());
        }
      }
    }
    return Optional.empty();
  }

  /**
   * Whether the replica has cleaned as far as the one on which the reader began. Until then it
   * could serve a record whose tombstone the reader will never see.
   */
  public static boolean hasReached(LogHead head, Cursor cursor) {
    return head.getCleaning().getCleanedOffset() >= cursor.getCleanedOffset()
        && head.getRecoveries() >= cursor.getRecoveries();
  }

  /** Whether an unclean recovery since the reader began may have lost records that it has read. */
  public static boolean hasVoided(LogHead head, Position position) {
    return position.hasOffset()
        && position.hasCursor()
        && head.getRecoveries() > position.getCursor().getRecoveries();
  }

  /**
   * The first batch from the offset on, however large, and as many more as fit in {@code maxBytes}.
   * Aborted ones count towards that, though a committed read leaves them out. No record below the
   * start offset is among them.
   *
   * @throws DamagedStateException if the first is damaged; a later one ends the read before it
   */
  public Page read(long offset, int maxBytes) {
    return read(offset, maxBytes, /* knowsKafka= */ false);
  }

  /** The same, and Kafka's batches stay as they are for a reader that knows them. */
  public Page read(long offset, int maxBytes, boolean knowsKafka) {
    return read(offset, maxBytes, knowsKafka, BatchLease.COPYING);
  }

  @Override
  public Page read(long offset, int maxBytes, boolean knowsKafka, BatchLease lease) {
    var batches = new ArrayList<StoredBatch>();
    long next = offset;
    if (next >= endOffset()) {
      return new Page(batches, next);
    }
    try (RowCursor rows = view.batchesFrom(offset);
        EntryStore.Reader journal = view.openReader(lease)) {
      for (long bytes = 0; next < endOffset(); rows.next()) {
        if (!rows.hasRow()) {
          checkGap(next, endOffset());
          return new Page(batches, endOffset());
        }
        BatchRow row = rows.value(BatchRow.parser());
        checkGap(next, row.getBaseOffset());
        if (row.getBaseOffset() >= endOffset()) {
          return new Page(batches, endOffset());
        }
        bytes += BatchRows.payloadBytes(row) + BATCH_OVERHEAD_BYTES;
        if (bytes > maxBytes && next > offset) {
          readAhead(rows, maxBytes, journal);
          break;
        }
        if (isVisible(row)) {
          BatchRow resolved = resolve(row, journal);
          if (row.getBaseOffset() >= startOffset()
              && (knowsKafka || row.getHeader().getEncoding() != Encoding.ENCODING_KAFKA)) {
            batches.add(BatchRows.toStored(resolved));
          } else {
            var rest = ConvertedBatch.from(Math.max(next, startOffset()), resolved);
            bytes += rest.batch().getBatch().getPayload().size() - BatchRows.payloadBytes(row);
            if (bytes > maxBytes && next > offset) {
              break;
            }
            batches.add(rest.batch());
            if (rest.nextOffset() <= row.getLastOffset()) {
              return new Page(batches, rest.nextOffset());
            }
          }
        }
        next = row.getLastOffset() + 1;
      }
    } catch (DamagedBatchException e) {
      if (batches.isEmpty()) {
        throw e;
      }
    }
    return new Page(batches, next);
  }

  private boolean isVisible(BatchRow row) {
    return isolation == Isolation.ISOLATION_UNCOMMITTED || !view.isAborted(row);
  }

  /** Whoever has filled a page will want the next, which begins at the cursor. */
  private void readAhead(RowCursor rows, int maxBytes, EntryStore.Reader journal) {
    if (!journal.wantsReadAhead()) {
      return;
    }
    for (long bytes = 0; bytes < maxBytes && rows.hasRow(); rows.next()) {
      BatchRow row = rows.value(BatchRow.parser());
      if (!row.hasReference() || row.getBaseOffset() >= endOffset()) {
        return;
      }
      if (isVisible(row)) {
        journal.readAhead(row.getReference().getAddress(), row.getReference().getLength());
      }
      bytes += row.getReference().getLength();
    }
  }

  /** A repair looks only at the disk, so it would never mend a bad copy in a cache. */
  private BatchRow resolve(BatchRow row, EntryStore.Reader journal) {
    try {
      return BatchRows.resolve(row, journal::read);
    } catch (DamagedBatchException perhapsOnlyInTheCache) {
      return view.resolve(row);
    }
  }

  /** The size of the batch that holds the offset, or of the next; 0 if there is none. */
  public int storedBytesAt(long offset) {
    return view.batchFrom(offset).map(BatchRows::payloadBytes).orElse(0);
  }

  private void checkGap(long from, long before) {
    if (before > from && before > view.head().getCleaning().getGapsEnd()) {
      throw new DamagedBatchException(from, before - 1, "are missing");
    }
  }

  /** The first record whose timestamp is at or after the time; the end offset if there is none. */
  public long offsetAt(long timestampMs) {
    return recordAt(timestampMs).map(Record::getOffset).orElse(endOffset());
  }

  /** The first record whose timestamp is at or after the time. */
  public Optional<Record> recordAt(long timestampMs) {
    long next = view.firstOffsetWhere(row -> row.getTimestampCeilingMs() >= timestampMs);
    while (next < endOffset()) {
      Page page = read(next, 0);
      for (Record record : recordsOf(page)) {
        if (record.getOffset() >= next && record.getTimestampMs() >= timestampMs) {
          return Optional.of(record);
        }
      }
      next = page.nextOffset();
    }
    return Optional.empty();
  }

  /** The first of the records with the highest timestamp. */
  public Optional<Record> newestRecord() {
    Optional<Record> newest = recordAt(view.head().getTimestampCeilingMs());
    if (newest.isPresent()) {
      return newest;
    }
    // The record that set the ceiling is gone or hidden, so only a scan can tell.
    for (long next = startOffset(); next < endOffset(); ) {
      Page page = read(next, Limits.DEFAULT_FETCH_BYTES);
      for (Record record : recordsOf(page)) {
        if (newest.isEmpty() || record.getTimestampMs() > newest.get().getTimestampMs()) {
          newest = Optional.of(record);
        }
      }
      next = page.nextOffset();
    }
    return newest;
  }

  /** {@link #latest} covers the records below this offset. */
  public long searchableOffset() {
    return KeyIndex.searchableOffset(view.rows());
  }

  /** The key's latest committed record; empty if it has none, or that is a tombstone. */
  public Optional<Record> latest(ByteString key) {
    OptionalLong found = KeyIndex.find(view, key);
    if (found.isEmpty()) {
      return Optional.empty();
    }
    long offset = found.getAsLong();
    // It may lie beyond the last stable offset.
    Page page = new LogReader(view, Isolation.ISOLATION_UNCOMMITTED).read(offset, 0);
    for (Record record : recordsOf(page)) {
      if (record.getOffset() == offset && record.getKey().equals(key)) {
        return Optional.of(record);
      }
    }
    throw new DamagedBatchException(offset, offset, "are not those that the key index names");
  }

  private static Iterable<Record> recordsOf(Page page) {
    return Iterables.concat(Iterables.transform(page.batches(), StoredRecords::decode));
  }

  @Override
  public void close() {
    view.close();
  }
}
