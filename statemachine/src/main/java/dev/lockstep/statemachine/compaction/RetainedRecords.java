package dev.lockstep.statemachine.compaction;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.statemachine.batches.RecordScanner;
import dev.lockstep.wire.Batches;
import java.util.ArrayList;
import java.util.List;

/**
 * What compaction keeps of a batch, in an encoding that every release must reproduce: uncompressed,
 * each record as its producer serialized it, followed by its offset.
 */
final class RetainedRecords {
  /** Uncompressed, they may no longer fit one response, so a new batch starts here. */
  private static final int MAX_BATCH_BYTES = 1 << 20;

  private final BatchRow original;
  private final List<BatchRow> batches = new ArrayList<>();
  private final List<ByteString> records = new ArrayList<>();
  private int bytes;
  private long baseOffset;
  private long lastOffset;

  RetainedRecords(BatchRow original) {
    this.original = original;
  }

  void add(RecordScanner scanned) {
    ByteString record = scanned.bytes();
    if (!scanned.statesOffset()) {
      record =
          record.concat(Record.newBuilder().setOffset(scanned.offset()).build().toByteString());
    }
    int size = CodedOutputStream.computeBytesSize(RecordList.RECORDS_FIELD_NUMBER, record);
    if (bytes + size > MAX_BATCH_BYTES) {
      seal();
    }
    if (records.isEmpty()) {
      baseOffset = scanned.offset();
    }
    records.add(record);
    bytes += size;
    lastOffset = scanned.offset();
  }

  List<BatchRow> toBatches() {
    seal();
    return batches;
  }

  private void seal() {
    if (records.isEmpty()) {
      return;
    }
    ByteString payload = RecordScanner.toRecordList(records);
    batches.add(
        original.toBuilder()
            .setHeader(
                BatchHeader.newBuilder()
                    .setRecordCount(records.size())
                    .setUncompressedBytes(bytes)
                    .setCrc32C(Batches.checksum(payload)))
            .setBaseOffset(baseOffset)
            .setLastOffset(lastOffset)
            .setPayload(payload)
            .build());
    records.clear();
    bytes = 0;
  }
}
