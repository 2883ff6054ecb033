package dev.lockstep.statemachine.partition;

import static com.google.common.base.Preconditions.checkArgument;

import dev.lockstep.api.v1.BlockingTransaction;
import dev.lockstep.api.v1.Encoding;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.DamagedBatchException;
import dev.lockstep.statemachine.replica.BatchLease;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowCursor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Reads the newest batches from the write buffer. Otherwise a consumer that keeps up would cost
 * every entry a RocksDB write, a snapshot and a seek.
 */
record TailReader(LogHead head, List<BatchRow> batches, EntryStore entries, EntryStore.Pin pin)
    implements PageSource {
  /** Larger ones are better read off the heap. */
  private static final int MAX_BATCH_BYTES = 64 << 10;

  /**
   * Empty unless the buffer has every batch from the offset on, and each can be served as it is.
   */
  static Optional<PageSource> from(
      long offset, boolean knowsKafka, Keyspace keyspace, EntryStore entries) {
    // First, so that the rows' references stay good.
    EntryStore.Pin pin = entries.pin();
    boolean handedOver = false;
    try {
      List<byte[]> rows =
          keyspace.buffered(
              Keys.of(BatchRows.HEAD), BatchRows.keyAt(offset), Keys.after(BatchRows.BATCH));
      if (rows.size() < 2) {
        return Optional.empty();
      }
      LogHead head = RowCursor.parse(rows.get(0), LogHead.parser());
      var batches = new ArrayList<BatchRow>();
      long next = offset;
      for (byte[] value : rows.subList(1, rows.size())) {
        BatchRow row = RowCursor.parse(value, BatchRow.parser());
        if (row.getBaseOffset() != next || !isPlain(row, knowsKafka)) {
          return Optional.empty();
        }
        batches.add(row);
        next = row.getLastOffset() + 1;
      }
      handedOver =
          next == head.getEndOffset()
              && offset >= head.getStartOffset()
              && !head.hasFirstOpenOffset();
      return handedOver
          ? Optional.of(new TailReader(head, batches, entries, pin))
          : Optional.empty();
    } finally {
      if (!handedOver) {
        pin.close();
      }
    }
  }

  private static boolean isPlain(BatchRow row, boolean knowsKafka) {
    return !row.hasTransaction()
        && BatchRows.payloadBytes(row) <= MAX_BATCH_BYTES
        && (knowsKafka || row.getHeader().getEncoding() != Encoding.ENCODING_KAFKA);
  }

  @Override
  public long endOffset() {
    return head.getEndOffset();
  }

  @Override
  public LogReader.Page read(long offset, int maxBytes, boolean knowsKafka, BatchLease lease) {
    checkArgument(offset == batches.get(0).getBaseOffset(), "It was opened at another offset");
    var page = new ArrayList<StoredBatch>();
    long next = offset;
    long bytes = 0;
    for (BatchRow row : batches) {
      bytes += BatchRows.payloadBytes(row) + LogReader.BATCH_OVERHEAD_BYTES;
      if (bytes > maxBytes && !page.isEmpty()) {
        break;
      }
      try {
        page.add(BatchRows.toStored(BatchRows.resolve(row, entries::read)));
      } catch (DamagedBatchException e) {
        if (page.isEmpty()) {
          throw e;
        }
        break;
      }
      next = row.getLastOffset() + 1;
    }
    return new LogReader.Page(page, next);
  }

  @Override
  public Optional<BlockingTransaction> blockingTransaction(long offset) {
    return Optional.empty();
  }

  @Override
  public void close() {
    pin.close();
  }
}
