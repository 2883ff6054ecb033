package dev.lockstep.client.consumer;

import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.StoredBatch;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Hands out what one message holds for one partition, and moves the position along. */
final class PartitionRecordsReader {
  private final FetchPosition position;
  private final FetchResponse part;
  private final Iterator<StoredBatch> batches;
  private @Nullable BatchReader batch;

  PartitionRecordsReader(FetchPosition position, FetchResponse part) {
    this.position = position;
    this.part = part;
    this.batches = part.getBatchesList().iterator();
    position.enter(part);
  }

  /**
   * Adds records until there are as many as wanted, or a batch ends. Returns whether all is read.
   */
  boolean readInto(List<ConsumerRecord> records, int wanted) throws IOException {
    boolean done = readBatch(records, wanted);
    position.lag = Math.max(0, part.getEndOffset() - position.offset);
    return done;
  }

  private boolean readBatch(List<ConsumerRecord> records, int wanted) throws IOException {
    if ((batch == null || !batch.hasNext()) && batches.hasNext()) {
      batch = new BatchReader(position.partition, batches.next());
    }
    while (batch != null && batch.hasNext()) {
      if (records.size() >= wanted) {
        return false;
      }
      ConsumerRecord record = batch.next();
      if (record.offset() >= position.offset) {
        records.add(record);
        position.skipTo(record.offset(), part.getEndOffset());
        position.offset++;
        position.atBeginning = false;
      }
    }
    if (batches.hasNext()) {
      return false;
    }
    position.skipTo(part.getNextOffset(), part.getEndOffset());
    if (part.hasBlockingTransaction()) {
      position.blockingTransaction = BlockingTransaction.of(part.getBlockingTransaction());
    }
    return true;
  }

  /** The size of the batch being read, once decompressed; 0 before the first. */
  int batchBytes() {
    return batch == null ? 0 : batch.size();
  }
}
