package dev.lockstep.statemachine.partition;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.RecordScanner;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;

/**
 * What a reader gets of a batch that begins below the start offset, or whose encoding it does not
 * know. The stored batch stays as it is, because digests cover it as it was written.
 *
 * @param nextOffset the offset after its last record
 */
record ConvertedBatch(StoredBatch batch, long nextOffset) {
  /**
   * The records from the offset on, uncompressed, and so only as many as fit a response. The row
   * must have its payload inline, and end at or after the offset.
   */
  static ConvertedBatch from(long offset, BatchRow row) {
    StoredBatch.Builder rest = BatchRows.toStored(row).toBuilder();
    var records = new ArrayList<ByteString>();
    long bytes = 0;
    long next = offset;
    for (var record = new RecordScanner(row); record.next(); ) {
      if (record.offset() < offset) {
        continue;
      }
      if (records.isEmpty()) {
        rest.setBaseOffset(record.offset());
      } else if (bytes + record.bytes().size() > Limits.MAX_BATCH_BYTES) {
        break;
      }
      records.add(record.bytes());
      bytes += CodedOutputStream.computeBytesSize(RecordList.RECORDS_FIELD_NUMBER, record.bytes());
      next = record.offset() + 1;
    }
    ByteString payload = RecordScanner.toRecordList(records);
    rest.setBatch(Batches.encode(payload, records.size(), Compression.COMPRESSION_NONE));
    return new ConvertedBatch(rest.build(), next);
  }
}
