package dev.lockstep.server.broker;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.MessageLite;
import dev.lockstep.api.v1.BlockingTransaction;
import dev.lockstep.api.v1.Cursor;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.StoredBatch;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * What one read gives of one partition: stored batches or decoded records, never both.
 *
 * @param nextOffset where to read on from, which may be past offsets that have no record
 * @param cursor absent in a page of a backup's cut
 * @param appendTimeMs of the last batch that this node read for it
 */
public record Page(
    List<StoredBatch> batches,
    List<Record> records,
    long startOffset,
    long nextOffset,
    long endOffset,
    Optional<Cursor> cursor,
    Optional<BlockingTransaction> blockingTransaction,
    OptionalLong appendTimeMs) {
  /** For the offsets, the cursor and a response's framing. */
  static final int OVERHEAD_BYTES = 80;

  /** From the form in which other nodes and cuts give it. */
  public static Page of(FetchResponse page) {
    return new Page(
        page.getBatchesList(),
        page.getRecordsList(),
        page.getStartOffset(),
        page.getNextOffset(),
        page.getEndOffset(),
        page.hasCursor() ? Optional.of(page.getCursor()) : Optional.empty(),
        page.hasBlockingTransaction()
            ? Optional.of(page.getBlockingTransaction())
            : Optional.empty(),
        OptionalLong.empty());
  }

  /** About its size in a response, and no less. Protobuf remembers each size for the encoding. */
  int sizeBytes() {
    int bytes = OVERHEAD_BYTES + blockingTransaction.map(Page::sizeOf).orElse(0);
    for (MessageLite item : batches.isEmpty() ? records : batches) {
      bytes += sizeOf(item);
    }
    return bytes;
  }

  static int sizeOf(MessageLite item) {
    return CodedOutputStream.computeMessageSize(1, item);
  }

  /** Where to read on from. */
  Position next(Position position) {
    Position.Builder next = position.toBuilder().setOffset(nextOffset);
    cursor.ifPresent(next::setCursor);
    return next.build();
  }
}
