package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Reason.REASON_OFFSET_OUT_OF_RANGE;
import static dev.lockstep.api.v1.Reason.REASON_RESYNC_REQUIRED;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;

import com.google.protobuf.CodedOutputStream;
import dev.lockstep.api.v1.BlockingTransaction;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.security.Caller;
import dev.lockstep.statemachine.batches.StoredRecords;
import dev.lockstep.statemachine.partition.LogReader;
import dev.lockstep.wire.ApiException;
import java.util.Optional;

/** Makes one response from a position in a log. */
final class Pages {
  private Pages() {}

  /** May wait for the disk. */
  static FetchResponse read(
      Partition partition,
      LogReader reader,
      Position position,
      int maxBytes,
      boolean encoded,
      Caller caller) {
    if (reader.hasVoided(position)) {
      throw recovered(partition);
    }
    long offset = position.hasOffset() ? position.getOffset() : reader.startOffset();
    if (offset < reader.startOffset()) {
      throw outOfRange(partition, offset, reader.startOffset(), reader.endOffset());
    }
    FetchResponse.Builder response =
        FetchResponse.newBuilder()
            .setStartOffset(reader.startOffset())
            .setEndOffset(reader.endOffset())
            .setNextOffset(offset);
    if (position.hasOffset() && position.hasCursor()) {
      response.setCursor(position.getCursor());
      if (!reader.hasReached(position.getCursor())) {
        return response.build();
      }
      if (reader.mayHaveMissedDelete(offset, position.getCursor())) {
        throw mustResync(partition, offset);
      }
    } else {
      response.setCursor(reader.cursorAt(position.getOffset()));
    }
    LogReader.Page page = reader.read(offset, maxBytes);
    if (encoded) {
      response.addAllBatches(page.batches()).setNextOffset(page.nextOffset());
    } else {
      addRecords(page, maxBytes, response);
    }
    blockingTransaction(reader, response.getNextOffset(), caller)
        .ifPresent(response::setBlockingTransaction);
    return response.build();
  }

  /** The right to read a topic does not include learning who writes to it. */
  static Optional<BlockingTransaction> blockingTransaction(
      LogReader reader, long offset, Caller caller) {
    return reader
        .blockingTransaction(offset)
        .map(
            open ->
                caller.sees(RESOURCE_KIND_TRANSACTIONAL_ID, open.getTransactionalId())
                    ? open
                    : open.toBuilder().clearTransactionalId().build());
  }

  /** Where to read on from. */
  static Position after(Position position, FetchResponse response) {
    return position.toBuilder()
        .setOffset(response.getNextOffset())
        .setCursor(response.getCursor())
        .build();
  }

  /**
   * Decompressed, a batch may be larger than any response, so this can stop in the middle of one.
   */
  private static void addRecords(
      LogReader.Page page, int maxBytes, FetchResponse.Builder response) {
    int bytes = 0;
    for (StoredBatch batch : page.batches()) {
      for (Record record : StoredRecords.decode(batch)) {
        if (record.getOffset() >= response.getNextOffset()) {
          bytes += CodedOutputStream.computeMessageSize(FetchResponse.RECORDS_FIELD_NUMBER, record);
          if (bytes > maxBytes && response.getRecordsCount() > 0) {
            return;
          }
          response.addRecords(record).setNextOffset(record.getOffset() + 1);
        }
      }
    }
    response.setNextOffset(page.nextOffset());
  }

  static ApiException outOfRange(Partition partition, long offset, long start, long end) {
    String message =
        "Cannot read %s at offset %s: the valid offsets are %s to %s."
            .formatted(partition.name(), offset, start, end);
    return new ApiException(
        ApiException.describe(REASON_OFFSET_OUT_OF_RANGE, message)
            .setStartOffset(start)
            .setEndOffset(end)
            .build());
  }

  private static ApiException mustResync(Partition partition, long offset) {
    return new ApiException(
        REASON_RESYNC_REQUIRED,
        ("A reader of %s at offset %s has missed a delete, whose tombstone is older than"
                + " delete.retention.ms. Forget what was read, and read it again from the beginning.")
            .formatted(partition.name(), offset));
  }

  static ApiException recovered(Partition partition) {
    return new ApiException(
        REASON_RESYNC_REQUIRED,
        ("An operator has recovered %s from a minority of its replicas, so records that were read may"
                + " be gone. Forget what was read, and read it again from the beginning.")
            .formatted(partition.name()));
  }
}
