package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_MALFORMED_BATCH;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Encoding;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.Limits;
import java.io.IOException;
import java.util.OptionalLong;

/**
 * Checks a batch once, at the leader, without building its records. Whatever passes can be parsed
 * by any reader, and has no field that this version would store without understanding it.
 */
final class BatchValidator {
  private static final int RECORD_TAG = 1 << 3 | 2;
  private static final int KEY_TAG = 1 << 3 | 2;
  private static final int VALUE_TAG = 2 << 3 | 2;
  private static final int HEADER_TAG = 3 << 3 | 2;
  private static final int TIMESTAMP_TAG = 4 << 3;
  private static final int OFFSET_TAG = 5 << 3;

  /** What was learned of a batch that a partition had stored. */
  record Stored(BatchHeader header, long lastOffset) {}

  private final CodedInputStream input;
  private final BatchHeader.Builder header = BatchHeader.newBuilder();
  private final boolean mayStateOffsets;
  private int records;
  private long nextOffset;

  private BatchValidator(ByteString recordList, OptionalLong baseOffset) {
    input = recordList.newCodedInput();
    mayStateOffsets = baseOffset.isPresent();
    nextOffset = baseOffset.orElse(0);
  }

  /** Throws {@link ApiException}, naming the first fault. */
  static BatchHeader validate(EncodedBatch batch, long maxBatchBytes) {
    ApiErrors.checkLimit(
        "The size of the batch, which the topic's max.message.bytes bounds,",
        batch.getPayload().size(),
        maxBatchBytes);
    return batch.getEncoding() == Encoding.ENCODING_KAFKA
        ? KafkaBatchValidator.validate(batch)
        : read(batch, OptionalLong.empty()).header();
  }

  /** As {@link #validate}, but a record may state its offset, and the caller bounds the size. */
  static Stored validateStored(StoredBatch stored) {
    if (stored.getBatch().getEncoding() != Encoding.ENCODING_RECORD_LIST) {
      throw ApiErrors.invalid("Leave the batch's encoding unset.");
    }
    return read(stored.getBatch(), OptionalLong.of(stored.getBaseOffset()));
  }

  private static Stored read(EncodedBatch batch, OptionalLong baseOffset) {
    int checksum = Batches.checksum(batch.getPayload());
    if (batch.hasCrc32C() && batch.getCrc32C() != checksum) {
      throw malformed("The payload does not match its crc32c: it was damaged on the way.");
    }
    var validator = new BatchValidator(Batches.decompress(batch), baseOffset);
    validator.readRecords();
    if (validator.records != batch.getRecordCount() || validator.records == 0) {
      throw malformed(
          "The payload holds %s records and record_count says %s. They must agree, and not be 0."
              .formatted(validator.records, batch.getRecordCount()));
    }
    BatchHeader header =
        validator
            .header
            .setCompression(batch.getCompression())
            .setRecordCount(validator.records)
            .setUncompressedBytes(batch.getUncompressedBytes())
            .setCrc32C(checksum)
            .build();
    return new Stored(header, validator.nextOffset - 1);
  }

  private void readRecords() {
    try {
      for (int tag = input.readTag(); tag != 0; tag = input.readTag()) {
        if (tag != RECORD_TAG) {
          throw malformed("The payload is not a RecordList.");
        }
        if (records == Limits.MAX_RECORDS_PER_BATCH) {
          throw ApiErrors.tooLarge("The batch's count of records, so far,", records + 1, records);
        }
        readRecord();
        records++;
      }
    } catch (IOException e) {
      throw malformed("Record " + records + " of the payload is not valid protobuf.");
    }
  }

  private void readRecord() throws IOException {
    int size = input.readRawVarint32();
    int outer = input.pushLimit(size);
    long offset = nextOffset;
    int offsetBytes = 0;
    boolean hasKey = false;
    boolean hasValue = false;
    int headers = 0;
    long timestampMs = -1;
    for (int tag = input.readTag(); tag != 0; tag = input.readTag()) {
      switch (tag) {
        case KEY_TAG, VALUE_TAG -> {
          hasKey |= tag == KEY_TAG;
          hasValue |= tag == VALUE_TAG;
          input.skipField(tag);
        }
        case HEADER_TAG -> {
          readHeader();
          headers++;
        }
        case TIMESTAMP_TAG -> timestampMs = readTimestamp();
        case OFFSET_TAG -> {
          offset = readOffset();
          offsetBytes = CodedOutputStream.computeInt64Size(Record.OFFSET_FIELD_NUMBER, offset);
        }
        default -> throw unknownField(tag);
      }
    }
    input.popLimit(outer);
    nextOffset = offset + 1;
    // Compaction adds the offset to a record that may have been as large as any can be.
    if (size - offsetBytes > Limits.MAX_RECORD_BYTES) {
      throw ApiErrors.tooLarge("The size of record " + records, size, Limits.MAX_RECORD_BYTES);
    }
    if (headers > Limits.MAX_HEADERS_PER_RECORD) {
      throw ApiErrors.tooLarge(
          "The number of headers in record " + records, headers, Limits.MAX_HEADERS_PER_RECORD);
    }
    if (!hasKey) {
      header.setHasRecordWithoutKey(true);
    } else if (!hasValue) {
      header.setHasTombstone(true);
    }
    if (timestampMs < 0) {
      header.setTakesAppendTime(true);
    } else if (timestampMs > header.getMaxTimestampMs()) {
      header.setMaxTimestampMs(timestampMs);
    }
  }

  private long readOffset() throws IOException {
    if (!mayStateOffsets) {
      throw unknownField(OFFSET_TAG);
    }
    long offset = input.readInt64();
    boolean inOrder = records == 0 ? offset == nextOffset : offset >= nextOffset;
    if (!inOrder || offset > Limits.MAX_RESTORED_OFFSET) {
      throw malformed(
          "Record %s has the offset %s. Offsets must begin at base_offset, and rise to at most 2^60."
              .formatted(records, offset));
    }
    return offset;
  }

  private long readTimestamp() throws IOException {
    long timestampMs = input.readInt64();
    if (timestampMs < 0) {
      throw ApiErrors.invalid(
          "Record %s has the timestamp %s. Give milliseconds since 1970, or none."
              .formatted(records, timestampMs));
    }
    return timestampMs;
  }

  private void readHeader() throws IOException {
    int outer = input.pushLimit(input.readRawVarint32());
    for (int tag = input.readTag(); tag != 0; tag = input.readTag()) {
      switch (tag) {
        case KEY_TAG -> input.readStringRequireUtf8();
        case VALUE_TAG -> input.skipField(tag);
        default -> throw unknownField(tag);
      }
    }
    input.popLimit(outer);
  }

  private ApiException unknownField(int tag) {
    return malformed(
        "Record %s has a field (%s) that a producer cannot set.".formatted(records, tag >>> 3));
  }

  private static ApiException malformed(String message) {
    return new ApiException(REASON_MALFORMED_BATCH, message);
  }
}
