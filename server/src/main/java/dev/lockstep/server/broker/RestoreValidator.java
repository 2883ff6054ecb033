package dev.lockstep.server.broker;

import com.google.common.collect.Comparators;
import dev.lockstep.api.v1.RestoreBatchesRequest;
import dev.lockstep.api.v1.RestoreSource;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.internal.state.RestoreBatches;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import java.util.Comparator;
import java.util.List;

/**
 * Checks one range of a restore, so that apply need only compare it with the log's end. The topic's
 * size limit and its need for keys do not count: a log may hold batches older than either.
 */
final class RestoreValidator {
  private RestoreValidator() {}

  /** Checks what needs no payload to be read. */
  static void checkShape(RestoreBatchesRequest request) {
    RestoreSource source = request.getSource();
    if (source.getId().isEmpty() || !request.hasFromOffset() || !request.hasNextOffset()) {
      throw ApiErrors.invalid("Give a source with an id, a from_offset and a next_offset.");
    }
    List<Long> offsets =
        List.of(
            0L,
            source.getStartOffset(),
            request.getFromOffset(),
            request.getNextOffset(),
            source.getEndOffset(),
            Limits.MAX_RESTORED_OFFSET);
    if (!Comparators.isInOrder(offsets, Comparator.naturalOrder())) {
      throw ApiErrors.invalid(
          "start_offset, from_offset, next_offset and end_offset must be in order, from 0 to 2^60.");
    }
    long bytes = 0;
    long uncompressedBytes = 0;
    for (StoredBatch stored : request.getBatchesList()) {
      bytes += stored.getBatch().getPayload().size();
      uncompressedBytes += Integer.toUnsignedLong(stored.getBatch().getUncompressedBytes());
    }
    ApiErrors.checkLimit(
        "The source id's length", source.getId().length(), Limits.MAX_RESTORE_SOURCE_ID_LENGTH);
    ApiErrors.checkLimit(
        "The number of batches", request.getBatchesCount(), Limits.MAX_BATCHES_PER_RESTORE);
    ApiErrors.checkLimit("The size of the batches", bytes, Limits.MAX_RESTORE_BYTES);
    ApiErrors.checkLimit(
        "The size of the batches, decompressed,",
        uncompressedBytes,
        Limits.MAX_UNCOMPRESSED_BATCH_BYTES);
  }

  /** Reads every record of a request in good shape. Throws {@link ApiException} at a fault. */
  static RestoreBatches validate(RestoreBatchesRequest request) {
    RestoreSource source = ReplicatedFields.of(request.getSource());
    RestoreBatches.Builder range =
        RestoreBatches.newBuilder()
            .setSource(source)
            .setFromOffset(request.getFromOffset())
            .setNextOffset(request.getNextOffset());
    long next = request.getFromOffset();
    for (StoredBatch stored : request.getBatchesList()) {
      if (!stored.hasBaseOffset() || stored.getAppendTimeMs() < 0) {
        throw ApiErrors.invalid("A batch needs a base_offset, and an append_time_ms from 0 up.");
      }
      // A trim may have cut into the log's first batch.
      long lowest = next == source.getStartOffset() ? 0 : next;
      if (stored.getBaseOffset() < lowest || stored.getBaseOffset() >= request.getNextOffset()) {
        throw outOfPlace(stored, next, request);
      }
      BatchValidator.Stored checked = BatchValidator.validateStored(stored);
      if (checked.lastOffset() < next || checked.lastOffset() >= request.getNextOffset()) {
        throw outOfPlace(stored, next, request);
      }
      range
          .addBatchesBuilder()
          .setHeader(checked.header())
          .setPayloadBytes(stored.getBatch().getPayload().size())
          .setBaseOffset(stored.getBaseOffset())
          .setLastOffset(checked.lastOffset())
          .setOriginalTimeMs(stored.getAppendTimeMs());
      next = checked.lastOffset() + 1;
    }
    return range.build();
  }

  private static ApiException outOfPlace(
      StoredBatch stored, long next, RestoreBatchesRequest request) {
    return ApiErrors.invalid(
        "The batch at offset %s must lie from offset %s on, and below next_offset (%s)."
            .formatted(stored.getBaseOffset(), next, request.getNextOffset()));
  }
}
