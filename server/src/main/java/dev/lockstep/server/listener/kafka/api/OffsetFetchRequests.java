package dev.lockstep.server.listener.kafka.api;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Table;
import com.google.common.collect.TreeBasedTable;
import dev.lockstep.api.v1.FetchOffsetsResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.KafkaOffsetApi;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.server.runtime.concurrent.Futures;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopics;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseGroup;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartition;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartitions;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseTopic;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseTopics;
import org.apache.kafka.common.protocol.Errors;

/**
 * OffsetFetch. What a request repeats is answered once, so that a small one gets no huge answer.
 */
record OffsetFetchRequests(Broker broker) {
  private static final short FIRST_WITH_GROUPS = 8;

  CompletableFuture<OffsetFetchResponseData> fetch(Call<OffsetFetchRequestData> call) {
    OffsetFetchRequestData request = call.request();
    if (call.version() >= FIRST_WITH_GROUPS) {
      var groups = new LinkedHashMap<String, OffsetFetchRequestGroup>();
      request.groups().forEach(group -> groups.putIfAbsent(group.groupId(), group));
      return Futures.all(
              groups.values().stream()
                  .map(
                      group ->
                          fetch(call, group)
                              .exceptionally(
                                  failure ->
                                      new OffsetFetchResponseGroup()
                                          .setGroupId(group.groupId())
                                          .setErrorCode(
                                              KafkaErrors.of(failure, Scope.GROUP).code())))
                  .toList())
          .thenApply(new OffsetFetchResponseData()::setGroups);
    }
    var group =
        new OffsetFetchRequestGroup()
            .setGroupId(request.groupId())
            .setTopics(
                request.topics() == null
                    ? null
                    : Lists.transform(
                        request.topics(),
                        topic ->
                            new OffsetFetchRequestTopics()
                                .setName(topic.name())
                                .setPartitionIndexes(topic.partitionIndexes())));
    return fetch(call, group)
        .thenApply(
            found ->
                new OffsetFetchResponseData()
                    .setTopics(
                        found.topics().stream().map(OffsetFetchRequests::inOlderLayout).toList()));
  }

  private static OffsetFetchResponseTopic inOlderLayout(OffsetFetchResponseTopics topic) {
    return new OffsetFetchResponseTopic()
        .setName(topic.name())
        .setPartitions(
            topic.partitions().stream()
                .map(
                    partition ->
                        new OffsetFetchResponsePartition()
                            .setPartitionIndex(partition.partitionIndex())
                            .setCommittedOffset(partition.committedOffset())
                            .setCommittedLeaderEpoch(partition.committedLeaderEpoch())
                            .setMetadata(partition.metadata())
                            .setErrorCode(partition.errorCode()))
                .toList());
  }

  private CompletableFuture<OffsetFetchResponseGroup> fetch(
      Call<OffsetFetchRequestData> call, OffsetFetchRequestGroup group) {
    return Futures.attempt(
            () ->
                broker
                    .kafkaOffsets()
                    .fetch(
                        call.session(),
                        ClassicGroupRequests.memberOf(group.groupId(), "", null, -1)))
        .thenApply(
            all -> {
              Table<String, Integer, KafkaOffsetApi.Committed> offsets = TreeBasedTable.create();
              all.forEach(
                  each ->
                      offsets.put(
                          each.offset().getPosition().getTopic(),
                          each.offset().getPosition().getPartition(),
                          each));
              List<OffsetFetchResponseTopics> topics =
                  group.topics() == null
                      ? offsets.rowMap().values().stream()
                          .map(ofTopic -> allOf(ofTopic.values(), call))
                          .filter(topic -> !topic.partitions().isEmpty())
                          .toList()
                      : withoutRepeats(group.topics()).stream()
                          .map(topic -> answer(topic, offsets, call))
                          .toList();
              return new OffsetFetchResponseGroup().setGroupId(group.groupId()).setTopics(topics);
            });
  }

  private static List<OffsetFetchRequestTopics> withoutRepeats(
      List<OffsetFetchRequestTopics> topics) {
    SetMultimap<OffsetFetchRequestTopics, Integer> partitions = LinkedHashMultimap.create();
    for (OffsetFetchRequestTopics topic : topics) {
      partitions.putAll(
          new OffsetFetchRequestTopics().setName(topic.name()).setTopicId(topic.topicId()),
          topic.partitionIndexes());
    }
    return partitions.asMap().entrySet().stream()
        .map(topic -> topic.getKey().duplicate().setPartitionIndexes(List.copyOf(topic.getValue())))
        .toList();
  }

  private static OffsetFetchResponseTopics allOf(
      Collection<KafkaOffsetApi.Committed> ofTopic, Call<OffsetFetchRequestData> call) {
    Position any = ofTopic.iterator().next().offset().getPosition();
    return new OffsetFetchResponseTopics()
        .setName(any.getTopic())
        .setTopicId(TopicIds.toKafka(any.getTopicId()))
        .setPartitions(
            ofTopic.stream()
                .filter(each -> each.offset().getPosition().hasOffset() || isUnstable(each, call))
                .map(each -> encode(each, call))
                .toList());
  }

  private OffsetFetchResponseTopics answer(
      OffsetFetchRequestTopics asked,
      Table<String, Integer, KafkaOffsetApi.Committed> offsets,
      Call<OffsetFetchRequestData> call) {
    Optional<String> name =
        TopicIds.partition(broker.topology(), asked.name(), asked.topicId(), 0)
            .map(Position.Builder::getTopic);
    Errors error =
        name.map(known -> KafkaErrors.ofDescribing(known, call.session()))
            .orElse(Errors.UNKNOWN_TOPIC_ID);
    var topic = new OffsetFetchResponseTopics().setName(asked.name()).setTopicId(asked.topicId());
    for (int number : asked.partitionIndexes()) {
      topic
          .partitions()
          .add(
              name.map(known -> offsets.get(known, number))
                  .map(found -> encode(found, call))
                  .orElseGet(() -> none(number, error)));
    }
    return topic;
  }

  /**
   * The start of an added partition must be waited for by every client, or it would begin at the
   * end.
   */
  private static boolean isUnstable(
      KafkaOffsetApi.Committed committed, Call<OffsetFetchRequestData> call) {
    FetchOffsetsResponse.Offset offset = committed.offset();
    return offset.getPending()
        && (call.request().requireStable()
            || (offset.getFromStart() && !offset.getPosition().hasOffset()));
  }

  private static OffsetFetchResponsePartitions encode(
      KafkaOffsetApi.Committed committed, Call<OffsetFetchRequestData> call) {
    Position position = committed.offset().getPosition();
    if (isUnstable(committed, call) || !position.hasOffset()) {
      return none(
          position.getPartition(),
          isUnstable(committed, call) ? Errors.UNSTABLE_OFFSET_COMMIT : Errors.NONE);
    }
    return new OffsetFetchResponsePartitions()
        .setPartitionIndex(position.getPartition())
        .setCommittedOffset(position.getOffset())
        .setCommittedLeaderEpoch(committed.kafka().getLeaderEpoch())
        .setMetadata(committed.kafka().getMetadata());
  }

  private static OffsetFetchResponsePartitions none(int partition, Errors error) {
    return new OffsetFetchResponsePartitions()
        .setPartitionIndex(partition)
        .setCommittedOffset(-1)
        .setErrorCode(error.code());
  }
}
