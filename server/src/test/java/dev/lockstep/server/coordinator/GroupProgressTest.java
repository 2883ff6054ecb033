package dev.lockstep.server.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.KafkaClient;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The topic "orders" has grown from two partitions to three since the group began with it. */
class GroupProgressTest {
  private static final TopicShape ORDERS =
      TopicShape.newBuilder().setName("orders").setId("orders").setPartitions(2).build();
  private static final ClusterMetadata METADATA =
      new ClusterMetadata(
          ImmutableSortedMap.of(),
          ImmutableSet.of(),
          ImmutableSortedMap.of("orders", topic("orders", 1, 3), "refunds", topic("refunds", 2, 1)),
          2);

  private final GroupRow.Builder row =
      GroupRow.newBuilder().setName("billing").addInitialShapes(ORDERS);
  private final List<OffsetRow> offsets = new ArrayList<>();
  private final List<ClassicMember> classicMembers = new ArrayList<>();

  @Test
  void aTopicThatTheMembersHaveDroppedIsNotDueButAllAreOnceTheyHaveStopped() {
    join();
    commit("refunds");
    assertThat(names(progress().due())).containsExactly("orders-0", "orders-1", "orders-2");

    row.clearMembers().clearTopics();
    assertThat(names(progress().due())).contains("orders-0", "refunds-0");
  }

  @Test
  void aKafkaMemberIsJudgedOnlyFromWhereItIsKnownToRead() {
    row.getClassicBuilder().setMembers(1);
    classicMembers.add(ClassicMember.newBuilder().addTopics("orders").build());
    assertThat(progress().due()).isEmpty();
    assertThat(names(progress().uncommitted())).containsExactly("orders-0", "orders-1", "orders-2");
    assertThat(progress().mayNeverCommit()).isTrue();

    commit("orders");
    commit("refunds");
    assertThat(names(progress().due())).containsExactly("orders-0", "orders-2");
    assertThat(names(progress().uncommitted())).containsExactly("orders-1");
    assertThat(progress().mayNeverCommit()).isFalse();
  }

  @Test
  void nothingIsDueFromAGroupOfKip848ThatHasNeverCommitted() {
    join().setKafkaClient(KafkaClient.getDefaultInstance());
    row.setKafkaConsumers(true);
    assertThat(progress().due()).isEmpty();

    row.clearMembers().clearTopics();
    assertThat(progress().due()).isEmpty();
    assertThat(progress().uncommitted()).isEmpty();
  }

  private GroupRow.Member.Builder join() {
    row.setLastMemberNumber(1).addTopicsBuilder().setShape(ORDERS);
    return row.addMembersBuilder().setId("a").setNumber(1).addTopics("orders");
  }

  private void commit(String topic) {
    OffsetRow.Builder offset = OffsetRow.newBuilder();
    offset.getPositionBuilder().setTopic(topic).setTopicId(topic).setOffset(1);
    offsets.add(offset.build());
  }

  private GroupProgress progress() {
    var group = new Coordinator.GroupState(row.build(), offsets, classicMembers);
    return GroupProgress.of(
        new GroupTopics(group, METADATA),
        new GroupDescription(group, METADATA, ClusterReport.EMPTY).with(Map.of()));
  }

  private static List<String> names(List<DescribeGroupResponse.Partition> partitions) {
    return partitions.stream().map(each -> each.getTopic() + "-" + each.getPartition()).toList();
  }

  private static TopicRecord topic(String name, long serial, int partitions) {
    return TopicRecord.newBuilder()
        .setName(name)
        .setId(name)
        .setSerial(serial)
        .addAllPartitions(Collections.nCopies(partitions, Placement.getDefaultInstance()))
        .build();
  }
}
