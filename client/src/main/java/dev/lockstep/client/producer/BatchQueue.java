package dev.lockstep.client.producer;

import dev.lockstep.client.records.TopicPartition;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One partition's batches that have no sequence yet: where callers' threads hand records to the
 * {@link Sender}. The {@link SendBuffer} bounds it.
 */
final class BatchQueue {
  /** An append opened a batch or filled one, which the sender must be notified of. */
  record Change(List<ProducerBatch> filled) {}

  private final TopicPartition partition;
  private final dev.lockstep.api.v1.Compression compression;
  private final SendBuffer buffer;
  private final Deque<ProducerBatch> batches = new ArrayDeque<>();

  /** The last of the batches, while it still takes records. */
  private @Nullable ProducerBatch open;

  BatchQueue(
      TopicPartition partition, dev.lockstep.api.v1.Compression compression, SendBuffer buffer) {
    this.partition = partition;
    this.compression = compression;
    this.buffer = buffer;
  }

  /** Returns null if the record merely joined the open batch, as most do. */
  synchronized @Nullable Change append(
      ProducerRecord record, int size, int maxBatchBytes, SendCallback callback) {
    ProducerBatch previous = open;
    ProducerBatch batch =
        previous != null && previous.hasRoom(size, maxBatchBytes) ? previous : openBatch();
    batch.add(record, size, buffer.costOf(size), callback);
    // Judged by this record's size, because the next may go elsewhere and leave the batch waiting.
    open = batch.hasRoom(size, maxBatchBytes) ? batch : null;
    if (batch.equals(previous) && open != null) {
      return null;
    }
    var filled = new ArrayList<ProducerBatch>();
    if (previous != null && !previous.equals(batch)) {
      filled.add(previous);
    }
    if (open == null) {
      filled.add(batch);
    }
    return new Change(filled);
  }

  private ProducerBatch openBatch() {
    ProducerBatch batch = buffer.open(partition, compression);
    batches.add(batch);
    return batch;
  }

  synchronized @Nullable ProducerBatch peek() {
    return batches.peek();
  }

  /** Whether the first batch has stopped growing, so that nothing is gained by waiting. */
  synchronized boolean hasSealedBatch() {
    return batches.size() > (open == null ? 0 : 1);
  }

  synchronized ProducerBatch remove() {
    if (batches.size() == 1) {
      open = null;
    }
    return batches.remove();
  }

  synchronized void putBack(ProducerBatch batch) {
    batches.addFirst(batch);
  }

  /** The batch that still takes records, if one does. */
  synchronized @Nullable ProducerBatch open() {
    return open;
  }

  /** Keeps new records out of an old batch, whose deadline they would share. */
  synchronized void sealIfOlder(long ageNanos, long now) {
    if (open != null && open.ageNanos(now) > ageNanos) {
      open = null;
    }
  }
}
