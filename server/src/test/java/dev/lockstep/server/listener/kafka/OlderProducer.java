package dev.lockstep.server.listener.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.List;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** A transactional producer of the protocol before KIP-890, for partition 0 of one topic. */
record OlderProducer(RawClient coordinator, RawClient leader, String topic, long producerId) {
  /** Its transactional id is the topic's name. */
  static OlderProducer start(RawClient coordinator, RawClient leader, String topic, int timeoutMs)
      throws IOException {
    var request =
        new InitProducerIdRequestData()
            .setTransactionalId(topic)
            .setTransactionTimeoutMs(timeoutMs);
    var response = coordinator.call(request, 4, InitProducerIdResponseData.class);
    Errors.forCode(response.errorCode()).maybeThrow();
    return new OlderProducer(coordinator, leader, topic, response.producerId());
  }

  Errors addPartition() throws IOException {
    var request =
        new AddPartitionsToTxnRequestData()
            .setV3AndBelowTransactionalId(topic)
            .setV3AndBelowProducerId(producerId);
    request
        .v3AndBelowTopics()
        .add(new AddPartitionsToTxnTopic().setName(topic).setPartitions(List.of(0)));
    var response = coordinator.call(request, 3, AddPartitionsToTxnResponseData.class);
    return Errors.forCode(
        response
            .resultsByTopicV3AndBelow()
            .find(topic)
            .resultsByPartition()
            .find(0)
            .partitionErrorCode());
  }

  Errors send(int sequence, String value) throws IOException {
    MemoryRecords batch =
        MemoryRecords.withTransactionalRecords(
            Compression.NONE,
            producerId,
            (short) 0,
            sequence,
            new SimpleRecord(value.getBytes(UTF_8)));
    var request = new ProduceRequestData().setTransactionalId(topic).setAcks((short) -1);
    request
        .topicData()
        .add(
            new TopicProduceData()
                .setName(topic)
                .setPartitionData(List.of(new PartitionProduceData().setRecords(batch))));
    var response = leader.call(request, 11, ProduceResponseData.class);
    return Errors.forCode(
        response.responses().iterator().next().partitionResponses().get(0).errorCode());
  }

  Errors commit() throws IOException {
    return end(/* commit= */ true);
  }

  Errors abort() throws IOException {
    return end(/* commit= */ false);
  }

  private Errors end(boolean commit) throws IOException {
    var request =
        new EndTxnRequestData()
            .setTransactionalId(topic)
            .setProducerId(producerId)
            .setCommitted(commit);
    return Errors.forCode(coordinator.call(request, 4, EndTxnResponseData.class).errorCode());
  }
}
