package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_WRONG_CHECKSUM;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Encoding;
import dev.lockstep.api.v1.Header;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.KafkaBatch;
import dev.lockstep.wire.Limits;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Checks one of Kafka's batches once, at the leader. Whatever passes can be converted for a native
 * reader.
 */
final class KafkaBatchValidator implements KafkaBatch.Visitor {
  private final BatchHeader.Builder header =
      BatchHeader.newBuilder().setEncoding(Encoding.ENCODING_KAFKA);

  private long nativeBytes;

  private KafkaBatchValidator() {}

  /** Throws {@link ApiException}, naming the first fault. */
  static BatchHeader validate(EncodedBatch encoded) {
    if (encoded.getCrc32C() != Batches.checksum(encoded.getPayload())) {
      throw new ApiException(
          REASON_WRONG_CHECKSUM, "The batch does not match its CRC: it was damaged on the way.");
    }
    var batch = new KafkaBatch(encoded.getPayload());
    var validator = new KafkaBatchValidator();
    int uncompressedBytes = batch.forEach(validator);
    return validator
        .header
        .setRecordCount(batch.recordCount())
        .setUncompressedBytes(uncompressedBytes)
        .setCrc32C(encoded.getCrc32C())
        .build();
  }

  @Override
  public void record(
      long timestampMs,
      @Nullable ByteString key,
      @Nullable ByteString value,
      List<Header> headers) {
    int bytes = KafkaBatch.nativeSizeOf(timestampMs, key, value, headers);
    ApiErrors.checkLimit("The size of a record", bytes, Limits.MAX_RECORD_BYTES);
    // Tiny records and headers take twice the room there.
    nativeBytes += 1L + CodedOutputStream.computeUInt32SizeNoTag(bytes) + bytes;
    ApiErrors.checkLimit(
        "The size of the batch as native records, so far,",
        nativeBytes,
        Limits.MAX_UNCOMPRESSED_BATCH_BYTES);
    if (key == null) {
      header.setHasRecordWithoutKey(true);
    } else if (value == null) {
      header.setHasTombstone(true);
    }
    if (timestampMs < 0) {
      header.setTakesAppendTime(true);
    } else if (timestampMs > header.getMaxTimestampMs()) {
      header.setMaxTimestampMs(timestampMs);
    }
  }
}
