package dev.lockstep.lab.limits;

import com.google.common.primitives.Ints;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.TopicPartition;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * Writes partitions through the Java client with records that hold their own offsets, and reads
 * them back.
 */
final class NumberedRecords {

  final List<TopicPartition> partitions;
  private final Lockstep client;
  private final int valueBytes;

  /** In each partition. */
  private int count;

  NumberedRecords(Lockstep client, List<TopicPartition> partitions, int valueBytes) {
    this.client = client;
    this.partitions = partitions;
    this.valueBytes = valueBytes;
  }

  /** In all partitions of a new topic. */
  static NumberedRecords inNew(Lockstep client, NewTopic topic, int valueBytes) {
    int count = client.admin().createTopic(topic).partitions();
    return new NumberedRecords(
        client,
        IntStream.range(0, count)
            .mapToObj(number -> new TopicPartition(topic.name(), number))
            .toList(),
        valueBytes);
  }

  /** In those partitions of a topic that prefer the node. */
  static NumberedRecords at(String node, LimitCluster cluster, String topic, int valueBytes) {
    return new NumberedRecords(
        cluster.client(),
        cluster.topics.describe(topic).stream()
            .filter(status -> status.getPreferredLeader().equals(node))
            .map(status -> new TopicPartition(topic, status.getPartition()))
            .toList(),
        valueBytes);
  }

  static ProducerRecord recordOf(TopicPartition partition, int offset, int valueBytes) {
    byte[] value = ByteBuffer.allocate(valueBytes).putInt(offset).array();
    return ProducerRecord.of(partition.topic(), null, value).withPartition(partition.partition());
  }

  int count() {
    return count;
  }

  /** Counts records that the caller has written to each partition. */
  void add(int written) {
    count += written;
  }

  /** So many to each partition, and each in a Raft entry of its own. */
  void append(int records) {
    try (Producer producer = client.producer().build()) {
      append(producer, records);
    }
  }

  void append(Producer producer, int records) {
    for (int end = count + records; count < end; count++) {
      partitions.stream()
          .map(partition -> producer.send(recordOf(partition, count, valueBytes)))
          .toList()
          .forEach(CompletableFuture::join);
    }
  }

  void expectAllAt(String node) {
    try (Consumer consumer = client.consumer().replica(node).build()) {
      consumer.assign(partitions);
      expectRest(consumer, 0);
    }
  }

  /** The consumer has returned so many already. */
  void expectRest(Consumer consumer, int returned) {
    for (int missing = count * partitions.size() - returned; missing > 0; ) {
      List<ConsumerRecord> polled = consumer.poll(GrpcCalls.TIMEOUT);
      Checks.expect(!polled.isEmpty(), missing + " more records");
      for (ConsumerRecord record : polled) {
        byte[] value = Objects.requireNonNull(record.value());
        Checks.expect(
            value.length == valueBytes && Ints.fromByteArray(value) == record.offset(),
            "each record at the offset for which it was written");
      }
      missing -= polled.size();
    }
  }
}
