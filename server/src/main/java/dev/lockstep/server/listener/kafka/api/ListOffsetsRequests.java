package dev.lockstep.server.listener.kafka.api;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.primitives.Ints;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.Position;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.FoundOffset;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.server.runtime.concurrent.Futures;
import java.util.ArrayList;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.ListOffsetsResponseData.ListOffsetsPartitionResponse;
import org.apache.kafka.common.message.ListOffsetsResponseData.ListOffsetsTopicResponse;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderPartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderTopic;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData.EpochEndOffset;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData.OffsetForLeaderTopicResult;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ListOffsetsRequest;

/** ListOffsets and OffsetForLeaderEpoch. */
record ListOffsetsRequests(Broker broker) {
  CompletableFuture<ListOffsetsResponseData> listOffsets(Call<ListOffsetsRequestData> call) {
    var response = new ListOffsetsResponseData();
    var answered = new ArrayList<CompletableFuture<?>>();
    Multiset<Position> named = HashMultiset.create();
    for (ListOffsetsTopic topic : call.request().topics()) {
      topic
          .partitions()
          .forEach(each -> named.add(TopicIds.partition(topic.name(), each.partitionIndex())));
    }
    for (ListOffsetsTopic topic : call.request().topics()) {
      var answers = new ListOffsetsTopicResponse().setName(topic.name());
      response.topics().add(answers);
      for (ListOffsetsPartition partition : topic.partitions()) {
        var answer =
            new ListOffsetsPartitionResponse().setPartitionIndex(partition.partitionIndex());
        answers.partitions().add(answer);
        if (named.count(TopicIds.partition(topic.name(), partition.partitionIndex())) > 1) {
          answer.setErrorCode(Errors.INVALID_REQUEST.code());
          continue;
        }
        answered.add(
            lookUp(call, topic.name(), partition, answer)
                .exceptionally(
                    failure ->
                        answer.setErrorCode(KafkaErrors.of(failure, Scope.PARTITION).code())));
      }
    }
    return Futures.all(answered).thenApply(all -> response);
  }

  private CompletableFuture<ListOffsetsPartitionResponse> lookUp(
      Call<ListOffsetsRequestData> call,
      String topic,
      ListOffsetsPartition asked,
      ListOffsetsPartitionResponse answer) {
    long time = asked.timestamp();
    FoundOffset.Kind kind = kindOf(time);
    return broker
        .fetch()
        .find(
            call.session(),
            TopicIds.partition(topic, asked.partitionIndex()),
            kind,
            time,
            FetchRequests.isolationOf(call.request().isolationLevel()))
        .thenApply(
            found -> {
              FetchRequests.checkEpoch(asked.currentLeaderEpoch(), found.term()).maybeThrow();
              // The rest ask about tiered storage, which holds nothing.
              if (time >= ListOffsetsRequest.EARLIEST_LOCAL_TIMESTAMP && found.offset() >= 0) {
                answer
                    .setOffset(found.offset())
                    .setTimestamp(found.timestampMs())
                    .setLeaderEpoch(call.version() >= 4 ? Ints.saturatedCast(found.term()) : -1);
              }
              return answer;
            });
  }

  private static FoundOffset.Kind kindOf(long time) {
    if (time >= 0) {
      return FoundOffset.Kind.FIRST_AT_TIME;
    } else if (time == ListOffsetsRequest.MAX_TIMESTAMP) {
      return FoundOffset.Kind.HIGHEST_TIMESTAMP;
    }
    return time == ListOffsetsRequest.LATEST_TIMESTAMP
        ? FoundOffset.Kind.LATEST
        : FoundOffset.Kind.EARLIEST;
  }

  /** No election takes back what a consumer has read, so every epoch ends where the log does. */
  CompletableFuture<OffsetForLeaderEpochResponseData> offsetForLeaderEpoch(
      Call<OffsetForLeaderEpochRequestData> call) {
    var response = new OffsetForLeaderEpochResponseData();
    var answered = new ArrayList<CompletableFuture<?>>();
    for (OffsetForLeaderTopic topic : call.request().topics()) {
      var answers = new OffsetForLeaderTopicResult().setTopic(topic.topic());
      response.topics().add(answers);
      for (OffsetForLeaderPartition partition : topic.partitions()) {
        var answer = new EpochEndOffset().setPartition(partition.partition());
        answers.partitions().add(answer);
        answered.add(
            broker
                .fetch()
                .find(
                    call.session(),
                    TopicIds.partition(topic.topic(), partition.partition()),
                    FoundOffset.Kind.LATEST,
                    0,
                    Isolation.ISOLATION_UNCOMMITTED)
                .thenApply(
                    found -> {
                      FetchRequests.checkEpoch(partition.currentLeaderEpoch(), found.term())
                          .maybeThrow();
                      return partition.leaderEpoch() < 0
                          ? answer
                          : answer
                              .setEndOffset(found.offset())
                              .setLeaderEpoch(
                                  (int) Math.min(partition.leaderEpoch(), found.term()));
                    })
                .exceptionally(
                    failure ->
                        answer.setErrorCode(KafkaErrors.of(failure, Scope.PARTITION).code())));
      }
    }
    return Futures.all(answered).thenApply(all -> response);
  }
}
