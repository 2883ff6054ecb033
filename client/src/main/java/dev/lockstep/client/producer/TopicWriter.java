package dev.lockstep.client.producer;

import dev.lockstep.api.v1.Transaction;
import dev.lockstep.client.routing.TopicRoutes;
import dev.lockstep.wire.KeyPartitioner;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Chooses the partition for each record of one topic. Safe for many threads. */
final class TopicWriter {
  private final TopicRoutes routes;
  private final Sender sender;
  private final @Nullable Transaction transaction;
  private volatile PartitionWriter[] partitions = {};
  private int stickyPartition;
  private long stickyBytes;

  TopicWriter(TopicRoutes routes, Sender sender, @Nullable Transaction transaction) {
    this.routes = routes;
    this.transaction = transaction;
    this.sender = sender;
    this.stickyPartition =
        nextServedAfter(ThreadLocalRandom.current().nextInt(routes.partitionCount()));
  }

  TopicRoutes routes() {
    return routes;
  }

  void append(ProducerRecord record, int size, SendCallback callback) {
    int maxBatchBytes = Math.min(sender.options().maxBatchBytes(), routes.maxMessageBytes());
    PartitionWriter writer = writerOf(partitionOf(record, size, maxBatchBytes));
    BatchQueue.Change change = writer.queue().append(record, size, maxBatchBytes, callback);
    if (change != null) {
      // Compress on the caller's thread, not in the loop that every partition needs.
      change.filled().forEach(ProducerBatch::encode);
      sender.queueChanged(writer);
    }
  }

  private int partitionOf(ProducerRecord record, int size, int maxBatchBytes) {
    if (record.partition().isPresent()) {
      return record.partition().getAsInt();
    }
    byte[] key = record.key();
    return key == null
        ? stickyPartitionFor(RecordListWriter.framed(size), maxBatchBytes)
        : KeyPartitioner.partitionOf(ByteBuffer.wrap(key), routes.partitionCount());
  }

  /** Records without keys go to one partition for a batch's worth of bytes, then to the next. */
  private synchronized int stickyPartitionFor(long bytes, int maxBatchBytes) {
    stickyBytes += bytes;
    if (stickyBytes > maxBatchBytes) {
      stickyBytes = bytes;
      stickyPartition = nextServedAfter(stickyPartition);
    }
    return stickyPartition;
  }

  private int nextServedAfter(int partition) {
    int count = routes.partitionCount();
    for (int step = 1; step <= count; step++) {
      if (routes.isServed((partition + step) % count)) {
        return (partition + step) % count;
      }
    }
    return (partition + 1) % count;
  }

  private PartitionWriter writerOf(int partition) {
    PartitionWriter[] known = partitions;
    return partition < known.length ? known[partition] : grow()[partition];
  }

  private synchronized PartitionWriter[] grow() {
    PartitionWriter[] grown = Arrays.copyOf(partitions, routes.partitionCount());
    for (int i = partitions.length; i < grown.length; i++) {
      grown[i] = new PartitionWriter(routes, i, sender, transaction);
    }
    partitions = grown;
    return grown;
  }
}
