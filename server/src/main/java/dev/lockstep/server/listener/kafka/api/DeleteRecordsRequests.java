package dev.lockstep.server.listener.kafka.api;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.TrimRequest;
import dev.lockstep.api.v1.TrimResponse;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.FoundOffset;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsPartition;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsTopic;
import org.apache.kafka.common.message.DeleteRecordsResponseData;
import org.apache.kafka.common.message.DeleteRecordsResponseData.DeleteRecordsPartitionResult;
import org.apache.kafka.common.message.DeleteRecordsResponseData.DeleteRecordsTopicResult;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.DeleteRecordsRequest;

/** DeleteRecords, which is a trim at each partition's leader. */
record DeleteRecordsRequests(Broker broker) {
  CompletableFuture<DeleteRecordsResponseData> deleteRecords(Call<DeleteRecordsRequestData> call) {
    var response = new DeleteRecordsResponseData();
    var parts = new Parts(Scope.PARTITION);
    for (List<DeleteRecordsTopic> sameTopic :
        Parts.byKey(call.request().topics(), DeleteRecordsTopic::name).values()) {
      String topic = sameTopic.get(0).name();
      var results = new DeleteRecordsTopicResult().setName(topic);
      response.topics().add(results);
      Iterable<DeleteRecordsPartition> partitions =
          Iterables.concat(Lists.transform(sameTopic, DeleteRecordsTopic::partitions));
      for (List<DeleteRecordsPartition> same :
          Parts.byKey(partitions, DeleteRecordsPartition::partitionIndex).values()) {
        var answer =
            new DeleteRecordsPartitionResult()
                .setPartitionIndex(same.get(0).partitionIndex())
                .setLowWatermark(-1);
        results.partitions().add(answer);
        parts.add(
            () ->
                trim(call, topic, Parts.only(same))
                    .thenAccept(trimmed -> answer.setLowWatermark(trimmed.getStartOffset())),
            (code, message) -> answer.setErrorCode(code));
      }
    }
    return parts.thenRespond(response);
  }

  private CompletableFuture<TrimResponse> trim(
      Call<?> call, String topic, DeleteRecordsPartition asked) {
    if (asked.offset() < DeleteRecordsRequest.HIGH_WATERMARK) {
      throw Errors.OFFSET_OUT_OF_RANGE.exception();
    }
    CompletableFuture<Long> before =
        asked.offset() == DeleteRecordsRequest.HIGH_WATERMARK
            ? broker
                .fetch()
                .find(
                    call.session(),
                    TopicIds.partition(topic, asked.partitionIndex()),
                    FoundOffset.Kind.LATEST,
                    0,
                    Isolation.ISOLATION_UNCOMMITTED)
                .thenApply(FoundOffset::offset)
            : completedFuture(asked.offset());
    return before.thenCompose(
        offset ->
            broker
                .partitions()
                .trim(
                    call.session(),
                    TrimRequest.newBuilder()
                        .setTopic(topic)
                        .setPartition(asked.partitionIndex())
                        .setBeforeOffset(offset)
                        .build(),
                    Relay.none()));
  }
}
