package dev.lockstep.lab.kafka;

import com.google.common.collect.Range;
import java.util.List;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.ForgottenTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderPartition;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData.OffsetForLeaderTopic;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.requests.ListOffsetsRequest;

/** Fetch, ListOffsets and DeleteRecords, outside transactions. */
final class FetchScripts {
  private static final int FUTURE_EPOCH = 1000;

  private FetchScripts() {}

  static void ranges(Conversation talk) {
    Topic topic = Topic.create(talk, "log", 2);
    talk.ask("empty", topic.fetch(Topic.from(0, 0)));
    lookUp(talk, topic);
    for (int i = 0; i < 8; i++) {
      talk.ask("fill", topic.produce(0, RandomBatches.plain(talk)));
    }
    int end = (int) topic.endOffset(talk, 0, IsolationLevel.READ_UNCOMMITTED);
    for (int i = 0; i < 6; i++) {
      int offset = talk.random.nextInt(end);
      talk.ask(
          "from " + offset,
          topic
              .fetch(Topic.from(0, offset), Topic.from(1, 0))
              .setIsolationLevel((byte) talk.random.nextInt(2)));
    }
    talk.ask("at the end", topic.fetch(Topic.from(0, end)).setMinBytes(1).setMaxWaitMs(20));
    talk.ask("past the end", topic.fetch(Topic.from(0, end + 1L)));
    talk.ask("negative offset", topic.fetch(Topic.from(0, -1)));
    talk.ask("one byte of the partition", topic.fetch(Topic.from(0, 0).setPartitionMaxBytes(1)));
    talk.ask("one byte in all", topic.fetch(Topic.from(0, 0)).setMaxBytes(1));
    talk.ask("unknown partition", topic.fetch(Topic.from(0, 0), Topic.from(2, 0)));
    talk.ask("unknown topic", Topic.unknown(talk).fetch(Topic.from(0, 0)));
    talk.ask("future epoch", topic.fetch(Topic.from(0, 0).setCurrentLeaderEpoch(FUTURE_EPOCH)));
    talk.ask("unknown partition", topic.listOffsets(2, Topic.LATEST));
    talk.ask("unknown topic", Topic.unknown(talk).listOffsets(0, Topic.LATEST));
    lookUp(talk, topic);
    epochs(talk, topic);

    var waiting =
        talk.begin(
            "woken by a write",
            topic.fetch(Topic.from(1, 0)).setMinBytes(1).setMaxWaitMs(Topic.TIMEOUT_MS),
            FetchResponseData.class);
    talk.ask("wake", topic.produce(1, RandomBatches.plain(talk)));
    var unused = waiting.get();

    int start = 1 + talk.random.nextInt(end - 1);
    talk.ask("past the end", topic.deleteRecords(0, end + 1L));
    talk.ask("unknown partition", topic.deleteRecords(2, 0));
    talk.ask("some", topic.deleteRecords(0, start));
    talk.ask("fewer", topic.deleteRecords(0, start - 1L));
    talk.ask("before the start", topic.fetch(Topic.from(0, start - 1L)));
    talk.ask("from the start", topic.fetch(Topic.from(0, start)));
    talk.ask("the new start", topic.listOffsets(0, Topic.EARLIEST));
    talk.ask("by time, from the new start", topic.listOffsets(0, 0));
    talk.ask("all", topic.deleteRecords(0, -1));
    talk.ask("emptied", topic.fetch(Topic.from(0, end)));
    talk.ask("after deleting", topic.produce(0, RandomBatches.plain(talk)));
  }

  private static void lookUp(Conversation talk, Topic topic) {
    talk.ask("earliest", topic.listOffsets(0, Topic.EARLIEST));
    talk.ask("latest", topic.listOffsets(0, Topic.LATEST));
    for (int i = 0; i < 5; i++) {
      long time =
          RandomBatches.FIRST_TIMESTAMP + talk.random.nextInt(RandomBatches.TIMESTAMPS + 100);
      talk.ask("at " + time, topic.listOffsets(0, time));
    }
    talk.use(ApiKeys.LIST_OFFSETS, Range.atLeast(7));
    talk.ask("highest timestamp", topic.listOffsets(0, ListOffsetsRequest.MAX_TIMESTAMP));
    talk.use(ApiKeys.LIST_OFFSETS, Range.atLeast(9));
    talk.ask("earliest local", topic.listOffsets(0, ListOffsetsRequest.EARLIEST_LOCAL_TIMESTAMP));
    talk.ask("latest tiered", topic.listOffsets(0, ListOffsetsRequest.LATEST_TIERED_TIMESTAMP));
    talk.use(ApiKeys.LIST_OFFSETS, Range.all());
  }

  private static void epochs(Conversation talk, Topic topic) {
    int current =
        talk.until("metadata", topic.metadata(), MetadataResponseData.class, any -> true)
            .topics()
            .find(topic.name())
            .partitions()
            .get(0)
            .leaderEpoch();
    talk.ask("current epoch", topic.fetch(Topic.from(0, 0).setCurrentLeaderEpoch(current)));
    talk.ask("current epoch", endOfEpoch(topic, current, current));
    talk.ask("future epoch", endOfEpoch(topic, FUTURE_EPOCH, current));
    talk.ask("future leader epoch", endOfEpoch(topic, current, FUTURE_EPOCH));
    talk.ask("no epoch", endOfEpoch(topic, -1, -1));
    talk.ask("unknown topic", endOfEpoch(Topic.unknown(talk), -1, 0));
  }

  private static OffsetForLeaderEpochRequestData endOfEpoch(Topic topic, int current, int asked) {
    var request = new OffsetForLeaderEpochRequestData().setReplicaId(-1);
    request
        .topics()
        .add(
            new OffsetForLeaderTopic()
                .setTopic(topic.name())
                .setPartitions(
                    List.of(
                        new OffsetForLeaderPartition()
                            .setCurrentLeaderEpoch(current)
                            .setLeaderEpoch(asked))));
    return request;
  }

  static void sessions(Conversation talk) {
    Topic topic = Topic.create(talk, "log", 3);
    talk.use(ApiKeys.FETCH, Range.singleton(7 + talk.random.nextInt(12)));
    talk.ask("fill", topic.produce(0, RandomBatches.plain(talk)));
    int id =
        talk.ask(
                "open",
                topic.fetch(Topic.from(0, 0), Topic.from(1, 0)).setSessionEpoch(0),
                FetchResponseData.class)
            .sessionId();
    int epoch = 1;
    for (int step = 0; step < 20; step++) {
      int partition = talk.random.nextInt(3);
      FetchRequestData request = topic.fetch();
      switch (talk.random.nextInt(4)) {
        case 0 -> talk.ask("write", topic.produce(partition, RandomBatches.plain(talk)));
        case 1 ->
            request.setForgottenTopicsData(
                List.of(
                    new ForgottenTopic()
                        .setTopic(topic.name())
                        .setTopicId(topic.id())
                        .setPartitions(List.of(1 + partition % 2))));
        default ->
            request =
                topic.fetch(
                    Topic.from(
                        partition,
                        topic.endOffset(talk, partition, IsolationLevel.READ_UNCOMMITTED)));
      }
      talk.ask("incremental", request.setSessionId(id).setSessionEpoch(epoch++));
    }
    talk.ask("wrong epoch", topic.fetch().setSessionId(id).setSessionEpoch(epoch + 1));
    talk.ask("wrong id", topic.fetch().setSessionId(id + 1).setSessionEpoch(epoch));
    talk.ask(
        "unknown partition",
        topic.fetch(Topic.from(3, 0)).setSessionId(id).setSessionEpoch(epoch++));
    talk.ask("close", topic.fetch(Topic.from(0, 0)).setSessionId(id).setSessionEpoch(-1));
    talk.ask("closed", topic.fetch().setSessionId(id).setSessionEpoch(epoch));
  }
}
