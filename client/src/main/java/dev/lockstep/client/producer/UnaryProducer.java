package dev.lockstep.client.producer;

import static com.google.common.base.Preconditions.checkArgument;

import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.TopicRoutes;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.KeyPartitioner;
import dev.lockstep.wire.Limits;
import java.nio.ByteBuffer;
import java.util.List;

/** Makes each conditional append a request of its own, apart from any batching. */
record UnaryProducer(ClusterClient cluster, ProducerOptions options, EpochPool epochs)
    implements ConditionalProducer {

  @Override
  public Acknowledgement append(List<ProducerRecord> records, Condition condition) {
    if (options.observers().isEmpty()) {
      return write(records, condition);
    }
    List<ObservedSend> sends =
        records.stream().map(record -> ObservedSend.begin(options.observers(), record)).toList();
    try {
      Acknowledgement first = write(sends.stream().map(ObservedSend::record).toList(), condition);
      long offset = first.offset();
      for (ObservedSend send : sends) {
        send.ended(new Acknowledgement(first.partition(), offset++), null);
      }
      return first;
    } catch (RuntimeException e) {
      sends.forEach(send -> send.ended(null, e));
      throw e;
    }
  }

  private Acknowledgement write(List<ProducerRecord> records, Condition condition) {
    checkArgument(!records.isEmpty(), "An append needs at least one record.");
    ProducerRecord first = records.get(0);
    checkArgument(
        records.stream().allMatch(record -> record.topic().equals(first.topic())),
        "The records of an append must be for one topic.");
    var request =
        ProduceRequest.newBuilder().setAcks(options.acks()).setCondition(condition.toWire());
    TopicRoutes routes;
    try {
      request.setEncoded(encode(records));
      var needed = new TopicPartition(first.topic(), first.partition().orElse(0));
      routes = cluster.routes().lookUp(needed);
      request.setPartition(partitionOf(records, routes.partitionCount()));
    } catch (LockstepException e) {
      throw new WriteException(
          e.reason(), Outcome.NOT_WRITTEN, "The batch was not written. " + e.getMessage());
    }
    request.setTopic(routes.name()).setTopicId(routes.id());
    return new ConditionalAppend(cluster, routes, request, options.deliveryTimeout()).run(epochs);
  }

  private EncodedBatch encode(List<ProducerRecord> records) {
    checkLimit(records.size(), Limits.MAX_RECORDS_PER_BATCH, "records");
    var list = new RecordListWriter();
    for (ProducerRecord record : records) {
      list.write(record, RecordListWriter.measure(record));
      checkLimit(list.size(), Limits.MAX_UNCOMPRESSED_BATCH_BYTES, "bytes before compression");
    }
    EncodedBatch batch = Batches.encode(list.toByteString(), records.size(), options.compression());
    // Far beyond this, gRPC would refuse it without saying that nothing was written.
    checkLimit(batch.getPayload().size(), Limits.MAX_BATCH_BYTES, "bytes");
    return batch;
  }

  private static void checkLimit(int amount, int limit, String unit) {
    if (amount > limit) {
      throw new LockstepException(
          Reason.TOO_LARGE, "A batch holds at most %s %s. Send less.".formatted(limit, unit));
    }
  }

  private static int partitionOf(List<ProducerRecord> records, int count) {
    int[] chosen = records.stream().mapToInt(r -> partitionOf(r, count)).distinct().toArray();
    if (chosen.length > 1) {
      throw new LockstepException(
          Reason.INVALID_REQUEST,
          "A condition is about one partition, but the records go to %s and %s. Name the partition."
              .formatted(chosen[0], chosen[1]));
    }
    return chosen[0];
  }

  private static int partitionOf(ProducerRecord record, int count) {
    byte[] key = record.key();
    if (record.partition().isPresent() || count == 1) {
      return record.partition().orElse(0);
    } else if (key == null) {
      throw new LockstepException(
          Reason.INVALID_REQUEST,
          "A condition is about one partition, but a record has no key. Name the partition.");
    }
    return KeyPartitioner.partitionOf(ByteBuffer.wrap(key), count);
  }
}
