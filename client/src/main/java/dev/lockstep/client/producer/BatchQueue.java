package dev.lockstep.client.producer;

import dev.lockstep.client.records.TopicPartition;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One partition's batches that have no sequence yet: where callers' threads hand records to the
 * {@link Sender}. The {@link Buffer} bounds it.
 */
final class BatchQueue {
  /** What an append did, beyond adding the record. */
  record Opened(@Nullable Batch filled) {}

  private final TopicPartition partition;
  private final dev.lockstep.api.v1.Compression compression;
  private final Buffer buffer;
  private final Deque<Batch> batches = new ArrayDeque<>();

  /** The last of the batches, while it still takes records. */
  private @Nullable Batch open;

  BatchQueue(TopicPartition partition, dev.lockstep.api.v1.Compression compression, Buffer buffer) {
    this.partition = partition;
    this.compression = compression;
    this.buffer = buffer;
  }

  /** Returns null if the record joined the open batch, which the sender knows of already. */
  synchronized @Nullable Opened append(
      ProducerRecord record, int size, int maxBatchBytes, CompletableFuture<Acknowledgement> done) {
    Batch previous = open;
    if (previous != null && previous.hasRoom(size, maxBatchBytes)) {
      previous.add(record, size, buffer.costOf(size), done);
      return null;
    }
    var batch = new Batch(partition, compression);
    batch.add(record, size, buffer.costOf(size), done);
    buffer.track(batch);
    batches.add(batch);
    open = batch.hasRoom(0, maxBatchBytes) ? batch : null;
    return new Opened(previous);
  }

  synchronized @Nullable Batch peek() {
    return batches.peek();
  }

  /** Whether the first batch has stopped growing, so that nothing is gained by holding it. */
  synchronized boolean hasSealedBatch() {
    return batches.size() > (open == null ? 0 : 1);
  }

  synchronized Batch remove() {
    if (batches.size() == 1) {
      open = null;
    }
    return batches.remove();
  }

  synchronized void putBack(Batch batch) {
    batches.addFirst(batch);
  }

  /** Keeps new records out of an old batch, whose deadline they would share. */
  synchronized void sealIfOlder(long ageNanos, long now) {
    if (open != null && open.ageNanos(now) > ageNanos) {
      open = null;
    }
  }
}
