package dev.lockstep.server.listener.kafka;

import static com.google.common.collect.Iterables.getOnlyElement;
import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.GroupProtocol;
import dev.lockstep.api.v1.Position;
import dev.lockstep.server.KeyedTopic;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopics;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartitions;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A group's offsets and lag, as either protocol shows them. */
abstract class CommittedOffsetCases extends WithKafkaMembers {
  @ParameterizedTest
  @ValueSource(strings = {CLASSIC, KIP_848})
  void aGroupThatFallsBehindShowsThePartitionsOwnerAndLag(String protocol) {
    KeyedTopic topic = KeyedTopic.create(cluster);
    Stream.of("a", "b", "c").forEach(key -> topic.put(key, "1"));
    Member member = uncommitted(topic, "", protocol);
    pollUntil(() -> member.values.size() == 3);
    member.consumer.commitSync(
        Map.of(new TopicPartition(topic.name(), 0), new OffsetAndMetadata(1)));

    DescribeGroupResponse group =
        eventually()
            .until(
                () -> describe(topic.name()), described -> described.getPartitions(0).hasLagMs());

    assertThat(group.getProtocol())
        .isEqualTo(
            protocol.equals(CLASSIC)
                ? GroupProtocol.GROUP_PROTOCOL_KAFKA_CLASSIC
                : GroupProtocol.GROUP_PROTOCOL_KAFKA_CONSUMER);
    assertThat(group.getPartitions(0).getOwner())
        .isEqualTo(member.consumer.groupMetadata().memberId());
    assertThat(group.getPartitions(0).getLag()).isEqualTo(2);
    assertThat(group.getPartitions(0).getLagMs()).isPositive();
  }

  @ParameterizedTest
  @ValueSource(strings = {CLASSIC, KIP_848})
  void aPartitionWithoutACommitHasLagOnlyWhereTheGroupIsToReadIt(String protocol) {
    String topic = newTopic(2);
    String assigning = topic + " by hand";
    var first = Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(0));
    consumer("group.id", assigning).commitSync(first);
    Member member = new Member(topic, protocol, "enable.auto.commit", "false").reading(topic);
    pollUntil(() -> member.owned.size() == 2);
    member.consumer.commitSync(first);
    awaitDescribed(topic, 0, 1);

    member.close();
    cluster
        .admin("n1")
        .addPartitions(AddPartitionsRequest.newBuilder().setName(topic).setPartitions(3).build());

    awaitDescribed(topic, 0, 2);
    awaitDescribed(assigning, 0);
  }

  private static void awaitDescribed(String group, Integer... partitions) {
    eventually()
        .ignoreExceptions()
        .untilAsserted(
            () ->
                assertThat(describe(group).getPartitionsList())
                    .map(DescribeGroupResponse.Partition::getPartition)
                    .containsExactly(partitions));
  }

  @Test
  void bothProtocolsSeeTheOffsetThatEitherCommitted() {
    KeyedTopic topic = KeyedTopic.create(cluster);
    Stream.of("a", "b", "c").forEach(key -> topic.put(key, "1"));
    var partition = new TopicPartition(topic.name(), 0);
    KafkaConsumer<String, String> consumer =
        consumer("group.id", topic.name(), "group.instance.id", "never-joins");

    consumer.commitSync(Map.of(partition, new OffsetAndMetadata(2, "note")));
    Position seen =
        groups()
            .fetchOffsets(FetchOffsetsRequest.newBuilder().setGroup(topic.name()).build())
            .getOffsets(0)
            .getPosition();
    assertThat(seen.getOffset()).isEqualTo(2);
    assertThat(describe(topic.name()).getPartitions(0).getLag()).isEqualTo(1);

    var reset = CommitOffsetsRequest.newBuilder().setGroup(topic.name());
    reset.addOffsetsBuilder().setPosition(seen.toBuilder().setOffset(1));
    groups().commitOffsets(reset.build());
    assertThat(consumer.committed(Set.of(partition))).containsValue(new OffsetAndMetadata(1));
  }

  @Test
  void aTransactionsOffsetIsUnstableUntilItEndsAndAFormerMemberAddsNone() throws Exception {
    String topic = newTopic(1);
    Member member = new Member(topic, KIP_848, "enable.auto.commit", "false").reading(topic);
    pollUntil(() -> !member.owned.isEmpty());
    ConsumerGroupMetadata identity = member.consumer.groupMetadata();
    var offsets = Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(7));
    KafkaProducer<String, String> producer = producer("transactional.id", topic);
    producer.initTransactions();
    producer.beginTransaction();
    producer.sendOffsetsToTransaction(offsets, identity);
    assertThat(stableOffset(topic).errorCode()).isEqualTo(Errors.UNSTABLE_OFFSET_COMMIT.code());
    producer.commitTransaction();
    assertThat(stableOffset(topic).committedOffset()).isEqualTo(7);

    member.close();
    producer.beginTransaction();

    assertThatThrownBy(() -> producer.sendOffsetsToTransaction(offsets, identity))
        .isInstanceOf(CommitFailedException.class);
  }

  /** It is asked for four times over, and must be answered once. */
  private OffsetFetchResponsePartitions stableOffset(String topic) throws IOException {
    var partitions =
        new OffsetFetchRequestTopics().setName(topic).setPartitionIndexes(List.of(0, 0));
    var group = new OffsetFetchRequestGroup().setGroupId(topic).setTopics(List.of(partitions));
    var request =
        new OffsetFetchRequestData().setRequireStable(true).setGroups(List.of(group, group));
    var response =
        connectTo(coordinatorOf(CoordinatorType.GROUP, topic))
            .call(request, 8, OffsetFetchResponseData.class);
    return getOnlyElement(getOnlyElement(getOnlyElement(response.groups()).topics()).partitions());
  }

  @Test
  void theMetadataOfAnOffsetComesBackFromABackup(@TempDir Path directory) throws IOException {
    String topic = newTopic(2);
    var offsets =
        Map.of(
            new TopicPartition(topic, 0), new OffsetAndMetadata(0),
            new TopicPartition(topic, 1), new OffsetAndMetadata(0, "stream time \u591c"));
    consumer("group.id", topic).commitSync(offsets);

    backUpAndRestore(topic, directory);

    assertThat(consumer("group.id", topic).committed(offsets.keySet())).isEqualTo(offsets);
  }
}
