package dev.lockstep.server.coordinator;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static dev.lockstep.server.coordinator.WithClient.POLL;
import static dev.lockstep.server.coordinator.WithClient.assertFails;
import static dev.lockstep.server.coordinator.WithClient.join;
import static dev.lockstep.server.coordinator.WithClient.take;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.GroupAdmin;
import dev.lockstep.client.admin.GroupOverview;
import dev.lockstep.client.consumer.AssignmentListener;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Where a group stands, also where it has not committed. Each group is named after its topic. */
class GroupOffsetsTest {
  @AutoClose private static final LocalCluster cluster = LocalCluster.started(1);

  @AutoClose
  private final Lockstep lockstep =
      Lockstep.builder().servers(cluster.servers()).timeout(LocalCluster.PATIENCE).build();

  private final GroupAdmin groups = lockstep.admin().groups();
  private final GroupsGrpc.GroupsBlockingStub calls =
      GroupsGrpc.newBlockingStub(cluster.channel("n1"));

  @Test
  void aGroupThatBeganAtTheEndReadsAnAddedPartitionFromItsStart() {
    cluster.createTopic("grown", 1, 1);
    write("grown", 0, "history");
    try (GroupConsumer member = joinAtTheEnd("grown")) {
      member.commit();
    }
    lockstep.admin().addPartitions("grown", 2);
    write("grown", 1, "a", "b");

    assertThat(groups.offsets("grown"))
        .containsExactly(Map.entry(new TopicPartition("grown", 0), 1L));
    assertThat(groups.list())
        .usingRecursiveFieldByFieldElementComparatorIgnoringFields("timeLag")
        .contains(new GroupOverview("grown", 0, 2, 2));
    var added =
        calls
            .fetchOffsets(FetchOffsetsRequest.newBuilder().setGroup("grown").build())
            .getOffsets(1);
    assertThat(added.getFromStart()).isTrue();
    assertThat(added.getPosition().hasOffset()).isTrue();
    try (GroupConsumer member = joinAtTheEnd("grown")) {

      assertThat(take(member, 2)).containsExactly("a", "b");
      lockstep.admin().addPartitions("grown", 3);
      write("grown", 2, "c");
      assertThat(take(member, 1)).containsExactly("c");
    }
  }

  @Test
  void aPartitionThatWasThereFromTheBeginningIsTheMembersChoice() {
    cluster.createTopic("partly", 2, 1);
    write("partly", 1, "history");
    groups.reset("partly", Map.of(new TopicPartition("partly", 0), 0L));

    try (GroupConsumer member = joinAtTheEnd("partly")) {
      assertThat(member.position(new TopicPartition("partly", 1))).isEqualTo(1);
    }
  }

  /** Returns once it has its partitions, without having polled any record. */
  private GroupConsumer joinAtTheEnd(String topic) {
    GroupConsumer member = lockstep.consumer().commitManually().buildInGroup(topic);
    member.subscribe(
        List.of(topic),
        new AssignmentListener() {
          @Override
          public void assigned(Set<TopicPartition> partitions) {
            member.seekToEnd(
                partitions.stream()
                    .filter(each -> member.bookmark(each).offset().isEmpty())
                    .toList());
          }
        });
    assertThat(member.isAssignmentComplete()).isFalse();
    eventually()
        .pollInSameThread()
        .until(
            () -> {
              member.poll(Duration.ZERO).stream()
                  .findFirst()
                  .ifPresent(record -> member.seek(record.topicPartition(), record.offset()));
              return member.isAssignmentComplete();
            });
    return member;
  }

  @Test
  void lagCountsATopicWhereTheGroupHasNoOffsetYet() {
    cluster.createTopic("quiet", 3, 1);
    try (GroupConsumer member = join(lockstep.consumer(), "quiet")) {
      eventually()
          .pollInSameThread()
          .until(() -> member.poll(POLL).isEmpty() && member.isAssignmentComplete());
    }
    write("quiet", 2, "a", "b", "c");

    assertThat(groups.list())
        .usingRecursiveFieldByFieldElementComparatorIgnoringFields("timeLag")
        .contains(new GroupOverview("quiet", 0, 3, 3));
  }

  @Test
  void aResetOutsideTheLogIsRefused() {
    KeyedTopic topic = KeyedTopic.create(cluster);
    var partition = new TopicPartition(topic.name(), 0);
    write(topic.name(), 0, "a", "b");
    topic.trim(1);

    assertFails(Reason.OFFSET_OUT_OF_RANGE, () -> groups.reset("far", Map.of(partition, 0L)));
    assertFails(Reason.OFFSET_OUT_OF_RANGE, () -> groups.reset("far", Map.of(partition, 3L)));
    var plain = CommitOffsetsRequest.newBuilder().setGroup("far");
    plain
        .addOffsetsBuilder()
        .getPositionBuilder()
        .setTopic(topic.name())
        .setTopicId(lockstep.admin().describeTopic(topic.name()).topic().id())
        .setOffset(3);
    assertThat(refusalOf(() -> calls.commitOffsets(plain.build())).getEndOffset()).isEqualTo(2);
    assertThat(groups.offsets("far")).isEmpty();
  }

  @Test
  void aGroupIsToldOfADeleteThatItMissesAfterAReset() {
    KeyedTopic topic =
        KeyedTopic.create(cluster, "cleanup.policy", "compact", "delete.retention.ms", "0");
    topic.put("tea", "1");
    groups.reset(topic.name(), Map.of(new TopicPartition(topic.name(), 0), 1L));
    topic.put("tea", null);
    topic.put("jam", "2");
    topic.compact();
    topic.compact();

    try (GroupConsumer member = join(lockstep.consumer(), topic.name())) {
      assertFails(Reason.RESYNC_REQUIRED, () -> take(member, 1));
    }
  }

  private static void write(String topic, int partition, String... values) {
    eventually().until(() -> !cluster.describe(topic).get(partition).getLeader().isEmpty());
    cluster.log("n1").produce(batch(topic, values).setPartition(partition).build());
  }
}
