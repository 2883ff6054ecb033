package dev.lockstep.statemachine.batches;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.LogHeadOrBuilder;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.wire.Batches;
import java.util.function.BiFunction;

/** The rows that hold batches, and those that summarize them. */
public final class BatchRows {
  public static final char BATCH = 'b';
  public static final char HEAD = 'h';
  public static final char RANGE = 'r';
  public static final char OPEN = 'o';
  public static final char ABORT = 'u';

  private BatchRows() {}

  /** Rows are keyed by last offset, so that seeking to any offset finds the batch that holds it. */
  public static byte[] keyAt(long offset) {
    return Keys.of(BATCH, offset);
  }

  public static int payloadBytes(BatchRow row) {
    return row.hasReference() ? row.getReference().getLength() : row.getPayload().size();
  }

  /** The row with its payload inline, read from the journal if necessary, and checksummed. */
  public static BatchRow resolve(BatchRow row, BiFunction<Long, Integer, ByteString> journal) {
    ByteString payload = row.hasReference() ? follow(row, journal) : row.getPayload();
    if (Batches.checksum(payload) != row.getHeader().getCrc32C()) {
      throw new DamagedBatchException(row, "do not match their checksum");
    }
    return row.hasReference() ? row.toBuilder().setPayload(payload).build() : row;
  }

  private static ByteString follow(BatchRow row, BiFunction<Long, Integer, ByteString> journal) {
    try {
      return journal.apply(row.getReference().getAddress(), row.getReference().getLength());
    } catch (DamagedStateException e) {
      throw new DamagedBatchException(row, "cannot be read (" + e.getMessage() + ")");
    }
  }

  /** The row must have its payload inline. */
  public static StoredBatch toStored(BatchRow row) {
    BatchHeader header = row.getHeader();
    return StoredBatch.newBuilder()
        .setBaseOffset(row.getBaseOffset())
        .setAppendTimeMs(row.hasOriginalTimeMs() ? row.getOriginalTimeMs() : row.getAppendTimeMs())
        .setBatch(
            EncodedBatch.newBuilder()
                .setCompression(header.getCompression())
                .setRecordCount(header.getRecordCount())
                .setUncompressedBytes(header.getUncompressedBytes())
                .setCrc32C(header.getCrc32C())
                .setEncoding(header.getEncoding())
                .setPayload(row.getPayload()))
        .build();
  }

  /** The last stable offset: every record below it is committed or aborted. */
  public static long stableOffset(LogHeadOrBuilder head) {
    return head.hasFirstOpenOffset() ? head.getFirstOpenOffset() : head.getEndOffset();
  }
}
