package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Encoding;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.security.Caller;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.KeyPartitioner;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.ThreadLocalRandom;

/**
 * One batch to append, as either {@code records} or {@code encoded}. An encoded payload is stored
 * without a copy and outlives the call, so it must not wrap a pooled network buffer.
 *
 * @param topicId empty for whichever topic has the name
 * @param partition absent to let the records' keys choose
 * @param transactionalId empty outside a transaction
 * @param enlistMode anything but NATIVE if, and only if, the batch is Kafka's
 * @param requestBytes the size of the request, which stays in memory until the write is answered
 */
public record Write(
    String topic,
    String topicId,
    OptionalInt partition,
    List<Record> records,
    Optional<EncodedBatch> encoded,
    Optional<ProducerSequence> producer,
    Optional<Condition> condition,
    String transactionalId,
    Acks acks,
    EnlistMode enlistMode,
    int requestBytes) {
  /**
   * What a batch takes on the heap beside its bytes, so that a flood of tiny ones is bounded too.
   */
  private static final int BATCH_OVERHEAD_BYTES = 1024;

  /** The same for a record or a header that did not come encoded. */
  private static final int PART_OVERHEAD_BYTES = 128;

  long heapBytes() {
    long parts = 0;
    for (Record record : records) {
      parts += 1L + record.getHeadersCount();
    }
    return requestBytes + BATCH_OVERHEAD_BYTES + parts * PART_OVERHEAD_BYTES;
  }

  int recordCount() {
    return encoded.isPresent() ? encoded.get().getRecordCount() : records.size();
  }

  /** 0, which is never issued, if it has no producer. */
  long producerId() {
    return producer.isPresent() ? producer.get().getProducerId() : 0;
  }

  void requireRights(Caller caller) {
    caller.require(RIGHT_WRITE, RESOURCE_KIND_TOPIC, topic);
    if (!transactionalId.isEmpty()) {
      caller.require(RIGHT_WRITE, RESOURCE_KIND_TRANSACTIONAL_ID, transactionalId);
    }
    caller.requireOwnership(producerId());
  }

  /** Checks what needs no metadata. */
  void checkShape() {
    if (encoded.isPresent() != records.isEmpty()) {
      throw ApiErrors.invalid("Give either records or an encoded batch, with at least one record.");
    }
    Encoding expected =
        enlistMode == EnlistMode.NATIVE ? Encoding.ENCODING_RECORD_LIST : Encoding.ENCODING_KAFKA;
    if (encoded.filter(batch -> batch.getEncoding() != expected).isPresent()) {
      throw ApiErrors.invalid("Leave the batch's encoding unset.");
    }
    if (acks == Acks.UNRECOGNIZED) {
      throw ApiErrors.invalid("acks must be ACKS_MAJORITY or ACKS_ALL.");
    }
    if (partition.isEmpty() && (encoded.isPresent() || producer.isPresent())) {
      throw ApiErrors.invalid("An encoded batch, or one with a producer, must name its partition.");
    }
    condition.ifPresent(this::check);
    if (!transactionalId.isEmpty()) {
      Coordination.checkName("transactional id", transactionalId);
      if (producer.isEmpty() || condition.isPresent()) {
        throw ApiErrors.invalid(
            "A batch in a transaction needs a producer, and can have no condition.");
      }
    }
    producer.ifPresent(Write::check);
  }

  private static void check(ProducerSequence producer) {
    if (producer.getProducerId() <= 0 || producer.getEpoch() < 0 || producer.getSequence() < 0) {
      throw ApiErrors.invalid(
          "The producer id must come from RegisterProducer, and its epoch and sequence count from 0.");
    }
  }

  private void check(Condition given) {
    boolean valid =
        switch (given.getKindCase()) {
          case END_OFFSET -> given.getEndOffset() >= 0;
          case KEY_OFFSET -> given.getKeyOffset() >= 0;
          case KEY_ABSENT -> given.getKeyAbsent();
          case KIND_NOT_SET -> false;
        };
    if (!valid) {
      throw ApiErrors.invalid(
          "A condition is an end_offset or a key_offset that is not negative, or key_absent: true.");
    }
    if (!given.hasEndOffset() && recordCount() != 1) {
      throw ApiErrors.invalid(
          "A condition on a key takes a batch of one record, not " + recordCount() + ".");
    }
  }

  Partition partitionIn(ClusterMetadata metadata) {
    TopicRecord found = TopicChecks.notInternal(metadata.topic(topic, topicId));
    if (partition.isPresent()) {
      return new Partition(found, partition.getAsInt());
    }
    int count = found.getPartitionsCount();
    List<Integer> chosen =
        records.stream()
            .filter(Record::hasKey)
            .map(
                record -> KeyPartitioner.partitionOf(record.getKey().asReadOnlyByteBuffer(), count))
            .distinct()
            .limit(2)
            .toList();
    if (chosen.size() > 1) {
      throw ApiErrors.invalid(
          "The keys choose partitions %s and %s, but a batch goes to one. Send them apart, or name the partition."
              .formatted(chosen.get(0), chosen.get(1)));
    }
    return new Partition(
        found, chosen.isEmpty() ? ThreadLocalRandom.current().nextInt(count) : chosen.get(0));
  }
}
