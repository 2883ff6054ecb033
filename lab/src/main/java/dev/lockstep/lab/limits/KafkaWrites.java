package dev.lockstep.lab.limits;

import com.google.common.base.Strings;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.requests.AbstractResponse;
import org.jspecify.annotations.Nullable;

/** Kafka's Produce and InitProducerId. */
final class KafkaWrites {
  /** The last in which a topic goes by name. */
  static final int VERSION = 12;

  private KafkaWrites() {}

  static ProduceRequestData request(String topic, Map<Integer, MemoryRecords> batches) {
    var data = new TopicProduceData().setName(topic);
    batches.forEach(
        (number, batch) ->
            data.partitionData()
                .add(new PartitionProduceData().setIndex(number).setRecords(batch)));
    var request =
        new ProduceRequestData()
            .setAcks((short) -1)
            .setTimeoutMs((int) GrpcCalls.TIMEOUT.toMillis());
    request.topicData().add(data);
    return request;
  }

  static ProduceRequestData smallWriteTo(Position partition) {
    MemoryRecords batch =
        MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(new byte[1]));
    return request(partition.getTopic(), Map.of(partition.getPartition(), batch));
  }

  /** Of the answer's only batch, which must have been stored. */
  static long offsetIn(AbstractResponse answer) {
    PartitionProduceResponse result = resultsOf((ProduceResponseData) answer.data()).get(0);
    Checks.expect(result.errorCode() == 0, "a write to succeed, but got " + result);
    return result.baseOffset();
  }

  static List<PartitionProduceResponse> resultsOf(ProduceResponseData response) {
    return response.responses().iterator().next().partitionResponses();
  }

  /** To partition 0. Returns the batch's offset. */
  static long produce(LimitCluster cluster, String topic, MemoryRecords batch) {
    return resultsOf(
            cluster.kafka.call(
                topic, request(topic, Map.of(0, batch)), VERSION, ProduceResponseData.class))
        .get(0)
        .baseOffset();
  }

  static MemoryRecords batchOf(List<Record> records, Compression compression) {
    return MemoryRecords.withRecords(
        compression,
        records.stream()
            .map(
                record ->
                    new SimpleRecord(record.getTimestampMs(), record.getValue().toByteArray()))
            .toArray(SimpleRecord[]::new));
  }

  static long initProducer(LimitCluster cluster, @Nullable String transactionalId) {
    var request =
        new InitProducerIdRequestData()
            .setTransactionalId(transactionalId)
            .setTransactionTimeoutMs(Transactions.TIMEOUT_MS);
    return cluster
        .kafka
        .call(Strings.nullToEmpty(transactionalId), request, 4, InitProducerIdResponseData.class)
        .producerId();
  }
}
