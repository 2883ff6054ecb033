package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.server.KeyedTopic;
import java.io.IOException;
import java.util.List;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeProducersResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchRequestData.ForgottenTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** Fetch sessions, and what a follower answers. */
abstract class FetchCases extends WithKafkaBatches {
  @Test
  void aFetchSessionAnswersOnlyForWhatHasChanged() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    RawClient leader = connectTo(topic.leader());
    FetchResponseData opened = fetch(leader, from(topic, 0).setSessionEpoch(0));
    var next = new FetchRequestData().setSessionId(opened.sessionId());
    assertThat(opened.responses()).hasSize(1);
    assertThat(fetch(leader, next.setSessionEpoch(1)).responses()).isEmpty();

    topic.put("tea", "1");
    assertThat(only(fetch(leader, next.setSessionEpoch(2))).records().sizeInBytes()).isPositive();
    assertThat(fetch(leader, next).errorCode())
        .isEqualTo(Errors.INVALID_FETCH_SESSION_EPOCH.code());
    assertThat(fetch(connectTo(topic.leader()), next.setSessionEpoch(3)).errorCode())
        .isEqualTo(Errors.FETCH_SESSION_ID_NOT_FOUND.code());
    next.forgottenTopicsData()
        .add(new ForgottenTopic().setTopic(topic.name()).setPartitions(List.of(0)));
    FetchResponseData forgotten = fetch(leader, next);
    assertThat(forgotten.errorCode()).isZero();
    assertThat(forgotten.responses()).isEmpty();
  }

  @Test
  void aConsumerIsSentToTheFollowerInItsRack() throws Exception {
    moveToRack("n3", "west");
    KeyedTopic topic = KeyedTopic.create(cluster);
    topic.moveLeaderTo("n1");
    sendAsOneBatch(topic, "tea=1");
    RawClient leader = connectTo("n1");
    RawClient follower = connectTo("n3");
    FetchRequestData fromWest = from(topic, 0).setRackId("west");

    eventually().until(() -> only(fetch(leader, fromWest)).preferredReadReplica() == 3);
    eventually().until(() -> only(fetch(follower, fromWest)).records().sizeInBytes() > 0);
    assertThat(only(fetch(follower, from(topic, 0))).errorCode())
        .isEqualTo(Errors.NOT_LEADER_OR_FOLLOWER.code());
    assertThat(linesOf(topic, "client.rack", "west")).containsExactly("0 tea=1");

    topic.trim(1);
    assertThat(only(fetch(leader, fromWest)).errorCode())
        .as("below the start, which the leader must say itself")
        .isEqualTo(Errors.OFFSET_OUT_OF_RANGE.code());
  }

  @Test
  void aFollowerListsItsProducers() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    sendAsOneBatch(topic, "tea=1");
    RawClient follower = connectTo(topic.follower());
    var request = new DescribeProducersRequestData();
    request
        .topics()
        .add(
            new DescribeProducersRequestData.TopicRequest()
                .setName(topic.name())
                .setPartitionIndexes(List.of(0)));

    eventually()
        .untilAsserted(
            () ->
                assertThat(
                        follower
                            .call(request, 0, DescribeProducersResponseData.class)
                            .topics()
                            .get(0)
                            .partitions()
                            .get(0)
                            .activeProducers())
                    .hasSize(1));
  }

  private static void moveToRack(String node, String rack) {
    cluster.stop(node);
    cluster.moveToRack(node, rack);
    cluster.startAll();
  }

  private static FetchRequestData from(KeyedTopic topic, long offset) {
    var partition = new FetchPartition().setFetchOffset(offset).setPartitionMaxBytes(1 << 20);
    return new FetchRequestData()
        .setTopics(
            List.of(new FetchTopic().setTopic(topic.name()).setPartitions(List.of(partition))));
  }

  private static FetchResponseData fetch(RawClient node, FetchRequestData request)
      throws IOException {
    return node.call(request, 12, FetchResponseData.class);
  }

  private static PartitionData only(FetchResponseData response) {
    return response.responses().get(0).partitions().get(0);
  }
}
