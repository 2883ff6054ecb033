package dev.lockstep.lab.kafka;

import com.google.common.collect.ObjectArrays;
import java.util.List;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopicConfig;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicResult;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsPartition;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsTopic;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataRequestData.MetadataRequestTopic;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.ListOffsetsRequest;

/** A topic as requests name it, by name or by id, and the requests for its records. */
record Topic(String name, Uuid id) {
  static final long EARLIEST = ListOffsetsRequest.EARLIEST_TIMESTAMP;
  static final long LATEST = ListOffsetsRequest.LATEST_TIMESTAMP;
  static final int TIMEOUT_MS = 30_000;

  static Topic unknown(Conversation talk) {
    return new Topic(talk.name("unknown"), new Uuid(7, 7));
  }

  /** Returns once every partition takes requests. The settings are names and values. */
  static Topic create(Conversation talk, String suffix, int partitions, String... settings) {
    String name = talk.name(suffix);
    // The records' timestamps are fixed, and Kafka would expire them.
    CreatableTopic wanted =
        creatable(
            name,
            partitions,
            1,
            ObjectArrays.concat(settings, new String[] {"retention.ms", "-1"}, String.class));
    CreatableTopicResult created =
        talk.until("an answer", creation(wanted), CreateTopicsResponseData.class, any -> true)
            .topics()
            .find(name);
    Errors.forCode(created.errorCode()).maybeThrow();
    talk.transcript.alias(created.topicId(), name);
    var topic = new Topic(name, created.topicId());
    topic.awaitPartitions(talk, partitions);
    return topic;
  }

  static CreatableTopic creatable(String name, int partitions, int replicas, String... settings) {
    var topic =
        new CreatableTopic()
            .setName(name)
            .setNumPartitions(partitions)
            .setReplicationFactor((short) replicas);
    for (int i = 0; i < settings.length; i += 2) {
      topic
          .configs()
          .add(new CreatableTopicConfig().setName(settings[i]).setValue(settings[i + 1]));
    }
    return topic;
  }

  static CreateTopicsRequestData creation(CreatableTopic... topics) {
    var request = new CreateTopicsRequestData().setTimeoutMs(TIMEOUT_MS);
    request.topics().addAll(List.of(topics));
    return request;
  }

  void awaitPartitions(Conversation talk, int count) {
    for (int partition = 0; partition < count; partition++) {
      talk.until(
          "a leader",
          listOffsets(partition, LATEST),
          ListOffsetsResponseData.class,
          answer -> answer.topics().get(0).partitions().get(0).errorCode() == 0);
    }
  }

  long endOffset(Conversation talk, int partition, IsolationLevel isolation) {
    return talk.until(
            "an offset",
            listOffsets(partition, LATEST).setIsolationLevel(isolation.id()),
            ListOffsetsResponseData.class,
            any -> true)
        .topics()
        .get(0)
        .partitions()
        .get(0)
        .offset();
  }

  MetadataRequestData metadata() {
    return new MetadataRequestData().setTopics(List.of(new MetadataRequestTopic().setName(name)));
  }

  ProduceRequestData produce(int partition, MemoryRecords records) {
    var request = new ProduceRequestData().setAcks((short) -1).setTimeoutMs(TIMEOUT_MS);
    request
        .topicData()
        .add(
            new TopicProduceData()
                .setName(name)
                .setTopicId(id)
                .setPartitionData(
                    List.of(new PartitionProduceData().setIndex(partition).setRecords(records))));
    return request;
  }

  static FetchPartition from(int partition, long offset) {
    return new FetchPartition()
        .setPartition(partition)
        .setFetchOffset(offset)
        .setPartitionMaxBytes(1 << 20);
  }

  FetchRequestData fetch(FetchPartition... partitions) {
    return new FetchRequestData()
        .setTopics(
            partitions.length == 0
                ? List.of()
                : List.of(
                    new FetchTopic()
                        .setTopic(name)
                        .setTopicId(id)
                        .setPartitions(List.of(partitions))));
  }

  ListOffsetsRequestData listOffsets(int partition, long timestamp) {
    return new ListOffsetsRequestData()
        .setReplicaId(ListOffsetsRequest.CONSUMER_REPLICA_ID)
        .setTimeoutMs(TIMEOUT_MS)
        .setTopics(
            List.of(
                new ListOffsetsTopic()
                    .setName(name)
                    .setPartitions(
                        List.of(
                            new ListOffsetsPartition()
                                .setPartitionIndex(partition)
                                .setTimestamp(timestamp)))));
  }

  DeleteRecordsRequestData deleteRecords(int partition, long before) {
    return new DeleteRecordsRequestData()
        .setTimeoutMs(TIMEOUT_MS)
        .setTopics(
            List.of(
                new DeleteRecordsTopic()
                    .setName(name)
                    .setPartitions(
                        List.of(
                            new DeleteRecordsPartition()
                                .setPartitionIndex(partition)
                                .setOffset(before)))));
  }
}
