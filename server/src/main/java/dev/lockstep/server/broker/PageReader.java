package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_OFFSET_OUT_OF_RANGE;
import static dev.lockstep.api.v1.Reason.REASON_RESYNC_REQUIRED;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;

import dev.lockstep.api.v1.BlockingTransaction;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.security.Caller;
import dev.lockstep.statemachine.batches.StoredRecords;
import dev.lockstep.statemachine.partition.LogReader;
import dev.lockstep.statemachine.partition.PageSource;
import dev.lockstep.statemachine.replica.BatchLease;
import dev.lockstep.wire.ApiException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Reads one page from a position in a log. */
final class PageReader {
  private PageReader() {}

  /** May wait for the disk. */
  static Page read(
      Partition partition,
      PageSource reader,
      Position position,
      ReadOptions options,
      Caller caller,
      BatchLease lease) {
    if (LogReader.hasVoided(reader.head(), position)) {
      throw recovered(partition);
    }
    long offset = position.hasOffset() ? position.getOffset() : reader.startOffset();
    if (offset < reader.startOffset()) {
      throw outOfRange(partition, offset, reader.startOffset(), reader.endOffset());
    }
    long start = reader.startOffset();
    long end = reader.endOffset();
    boolean resumes = position.hasOffset() && position.hasCursor();
    var cursor =
        Optional.of(resumes ? position.getCursor() : reader.cursorAt(position.getOffset()));
    if (resumes && !LogReader.hasReached(reader.head(), position.getCursor())) {
      return new Page(
          List.of(), List.of(), start, offset, end, cursor, Optional.empty(), OptionalLong.empty());
    }
    if (resumes && reader.mayHaveMissedDelete(offset, position.getCursor())) {
      throw mustResync(partition, offset);
    }

    LogReader.Page stored = reader.read(offset, options.maxBytes(), takesKafka(options), lease);
    var records = new ArrayList<Record>();
    long next =
        options.encoded()
            ? stored.nextOffset()
            : decode(stored, offset, options.maxBytes(), records);
    List<StoredBatch> batches = options.encoded() ? stored.batches() : List.of();
    return new Page(
        batches,
        records,
        start,
        next,
        end,
        cursor,
        blockingTransaction(reader, next, caller),
        lastAppendTime(stored.batches()));
  }

  private static OptionalLong lastAppendTime(List<StoredBatch> batches) {
    return batches.isEmpty()
        ? OptionalLong.empty()
        : OptionalLong.of(batches.get(batches.size() - 1).getAppendTimeMs());
  }

  static boolean takesKafka(ReadOptions options) {
    return options.knowsKafka() || !options.encoded();
  }

  /** The right to read a topic does not include learning who writes to it. */
  static Optional<BlockingTransaction> blockingTransaction(
      PageSource reader, long offset, Caller caller) {
    return reader
        .blockingTransaction(offset)
        .map(
            open ->
                caller.mayDescribe(RESOURCE_KIND_TRANSACTIONAL_ID, open.getTransactionalId())
                    ? open
                    : open.toBuilder().clearTransactionalId().build());
  }

  /**
   * Adds the records from the offset on, and returns where to read on from. Decompressed, a batch
   * may be larger than any response, so this can stop in the middle of one.
   */
  private static long decode(
      LogReader.Page stored, long offset, int maxBytes, List<Record> records) {
    long next = offset;
    int bytes = 0;
    for (StoredBatch batch : stored.batches()) {
      for (Record record : StoredRecords.decode(batch)) {
        if (record.getOffset() >= next) {
          bytes += Page.sizeOf(record);
          if (bytes > maxBytes && !records.isEmpty()) {
            return next;
          }
          records.add(record);
          next = record.getOffset() + 1;
        }
      }
    }
    return stored.nextOffset();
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
