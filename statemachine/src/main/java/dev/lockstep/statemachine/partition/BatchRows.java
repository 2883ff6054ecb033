package dev.lockstep.statemachine.partition;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.wire.Batches;

/** The rows that hold batches. */
final class BatchRows {
  static final char BATCH = 'b';

  private BatchRows() {}

  /** Rows are keyed by last offset, so that seeking to any offset finds the batch that holds it. */
  static byte[] keyAt(long offset) {
    return Keys.of(BATCH, offset);
  }

  static long lastOffset(BatchRow row) {
    return row.getBaseOffset() + row.getHeader().getRecordCount() - 1;
  }

  static int payloadBytes(BatchRow row) {
    return row.hasReference() ? row.getReference().getLength() : row.getPayload().size();
  }

  /** The row with its bytes in it, checked against their checksum. */
  static BatchRow resolve(BatchRow row, EntryStore entries) {
    ByteString payload =
        row.hasReference()
            ? entries.read(row.getReference().getAddress(), row.getReference().getLength())
            : row.getPayload();
    if (Batches.checksum(payload) != row.getHeader().getCrc32C()) {
      throw new DamagedBatchException(row.getBaseOffset(), "does not match its checksum");
    }
    return row.hasReference() ? row.toBuilder().setPayload(payload).build() : row;
  }

  static StoredBatch toStored(BatchRow row, EntryStore entries) {
    BatchHeader header = row.getHeader();
    return StoredBatch.newBuilder()
        .setBaseOffset(row.getBaseOffset())
        .setAppendTimeMs(row.getAppendTimeMs())
        .setBatch(
            EncodedBatch.newBuilder()
                .setCompression(header.getCompression())
                .setRecordCount(header.getRecordCount())
                .setUncompressedBytes(header.getUncompressedBytes())
                .setCrc32C(header.getCrc32C())
                .setPayload(resolve(row, entries).getPayload()))
        .build();
  }
}
