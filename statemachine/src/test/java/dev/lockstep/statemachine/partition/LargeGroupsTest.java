package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_MEMBER;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Strings;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.HeartbeatResponse;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.KafkaCommit;
import dev.lockstep.internal.state.MemberChanges;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.statemachine.groups.GroupRows;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Groups of Kafka's clients at their limits, and one past them. */
class LargeGroupsTest {
  private static final String GROUP = "indexer";
  private static final int MEMBERS = Coordination.KIP_848_GROUP.members();
  private static final int TOPICS = Coordination.KIP_848_GROUP.topics();
  private static final int PARTITIONS = Coordination.KIP_848_GROUP.partitions();

  @AutoClose private final StoredCoordinator coordinator = new StoredCoordinator();

  @Test
  void theMostMembersShareTheMostPartitionsEvenly() {
    List<String> topics = names(0, 64);
    List<TopicShape> shapes = shapes(topics, PARTITIONS / topics.size());
    storeMembers(MEMBERS - 2, List.of(topics));
    coordinator.accept(join(MEMBERS - 2, topics, List.of()));
    coordinator.accept(join(MEMBERS - 1, topics, shapes));

    Map<Long, Long> byOwner =
        row().getTopicsList().stream()
            .flatMap(topic -> topic.getSeatsList().stream())
            .collect(Collectors.groupingBy(GroupRow.Seat::getOwner, Collectors.counting()));
    assertThat(byOwner.values()).hasSize(MEMBERS).containsOnly((long) PARTITIONS / MEMBERS);
    assertThat(grantsOf(MEMBERS - 1).getAssignedList()).hasSize(PARTITIONS / MEMBERS);
    assertThat(row().getSerializedSize()).isLessThan(256 << 10);
    coordinator.assertRefuses(join(MEMBERS, topics, shapes), REASON_TOO_LARGE);
  }

  @Test
  void membersThatComeAndGoTogetherShareOneOperation() {
    List<String> topics = names(0, 4);
    Coordinate.Builder joins = Coordinate.newBuilder();
    MemberChanges.Builder changes = joins.getChangeMembersBuilder().setGroup(GROUP);
    changes.addChangesBuilder().setAttend(join(0, topics, shapes(topics, 3)).getAttend());
    for (int member = 1; member <= 3; member++) {
      changes
          .addChangesBuilder()
          .setSameTopics(true)
          .setAttend(join(member, List.of(), List.of()).getAttend());
    }
    changes.addChangesBuilder().getLeaveBuilder().setMemberId("m0");
    Coordinate.Builder withStranger = joins.clone();
    withStranger
        .getChangeMembersBuilder()
        .addChangesBuilder()
        .getAttendBuilder()
        .getHeartbeatBuilder()
        .setMemberId("stranger");

    coordinator.assertRefuses(withStranger, REASON_UNKNOWN_MEMBER);
    coordinator.accept(joins);

    assertThat(row().getMembersList())
        .hasSize(3)
        .allSatisfy(
            member ->
                assertThat(GroupRows.grantsOf(row(), member.getId()).getAssignedList()).hasSize(4));
  }

  @Test
  void aMemberWithTheMostTopicsAndPartitionsCommitsThemAndHandsHalfOver() {
    List<String> topics = names(0, TOPICS);
    List<TopicShape> shapes = shapes(topics, PARTITIONS / TOPICS);
    coordinator.accept(join(0, topics, shapes));
    Coordinate.Builder commit = commit(shapes);
    commit.getKafkaCommitBuilder().getMemberBuilder().setMemberId("m0").setGeneration(1);
    coordinator.accept(commit);
    coordinator.accept(join(1, topics, shapes));
    coordinator.accept(Coordinate.newBuilder().setBalance(GROUP));
    List<Grant> revoked = grantsOf(0).getRevokedList();
    Coordinate.Builder release = join(0, topics, shapes);
    release.getAttendBuilder().getHeartbeatBuilder().setJoin(false).addAllReleased(revoked);

    coordinator.accept(release);

    assertThat(grantsOf(1).getAssignedCount()).isEqualTo(PARTITIONS / 2);
    assertThat(coordinator.state().committedOffsets(anyTopic -> true)).hasSize(PARTITIONS);
    coordinator.assertRefuses(
        join(0, topics, shapes(names(0, 1), PARTITIONS / TOPICS + 1)), REASON_TOO_LARGE);
  }

  @Test
  void aGroupIsKnownAsKafkasAfterItsMembersHaveLeftWithoutACommit() {
    Coordinate.Builder leave = Coordinate.newBuilder();
    leave.getLeaveBuilder().setGroup(GROUP).setMemberId("m0");
    coordinator.accept(join(0, names(0, 1), shapes(names(0, 1), 1)));
    coordinator.accept(leave);
    assertThat(row().getKafkaConsumers()).isTrue();

    Coordinate.Builder nativeJoin = join(1, names(0, 1), shapes(names(0, 1), 1));
    nativeJoin.getAttendBuilder().clearKafkaClient();
    coordinator.accept(nativeJoin);
    assertThat(row().getKafkaConsumers()).isFalse();
  }

  @Test
  void oneTopicMoreThanTheLimitIsRefused() {
    List<String> topics = names(0, TOPICS + 1);
    coordinator.assertRefuses(join(0, topics, shapes(topics, 1)), REASON_TOO_LARGE);
  }

  @Test
  void differentSubscriptionsCountUntilTheirLastMemberLeaves() {
    int fitting = Coordination.MAX_SUBSCRIBED_NAMES_PER_GROUP / TOPICS;
    storeMembers(
        fitting - 1,
        IntStream.range(0, fitting - 1).mapToObj(first -> names(first, TOPICS)).toList());
    coordinator.accept(join(fitting - 1, names(fitting - 1, TOPICS), List.of()));
    Coordinate.Builder another = join(fitting, names(fitting, TOPICS), List.of());
    coordinator.assertRefuses(another, REASON_TOO_LARGE);
    Coordinate.Builder leave = Coordinate.newBuilder();
    leave.getLeaveBuilder().setGroup(GROUP).setMemberId("m0");

    coordinator.accept(leave);
    coordinator.accept(another);

    for (int member = 1; member <= fitting; member++) {
      assertThat(GroupRows.topicsOf(row(), row().getMembers(member - 1)))
          .isEqualTo(names(member, TOPICS));
    }
  }

  @Test
  void longNamesCannotMakeARowTooLargeForASnapshot() {
    int length = Limits.MAX_TOPIC_NAME_LENGTH;
    List<String> topics =
        names(0, 2 * TOPICS).stream().map(name -> Strings.padEnd(name, length, '-')).toList();
    int fitting = Coordination.MAX_MEMBERSHIP_BYTES / (TOPICS * length);
    storeMembers(
        fitting - 1,
        IntStream.range(0, fitting - 1)
            .mapToObj(first -> topics.subList(first, first + TOPICS))
            .toList());
    coordinator.accept(
        join(fitting - 1, topics.subList(fitting - 1, fitting - 1 + TOPICS), List.of()));

    coordinator.assertRefuses(
        join(fitting, topics.subList(fitting, fitting + TOPICS), List.of()), REASON_TOO_LARGE);
    coordinator.accept(join(fitting, topics.subList(0, TOPICS), List.of()));
  }

  @Test
  void aGroupHasOffsetsInTheMostTopicsAndNoMore() {
    int topics = Coordination.MAX_TOPICS_READ_PER_GROUP;
    coordinator.accept(commit(shapes(names(0, topics), 1)));
    coordinator.assertRefuses(commit(shapes(names(topics, 1), 1)), REASON_TOO_LARGE);

    coordinator.accept(commit(shapes(names(0, topics), 2 * PARTITIONS / topics)));
    coordinator.assertRefuses(
        commit(shapes(names(0, 1), 2 * PARTITIONS / topics + 1)), REASON_TOO_LARGE);
  }

  /** As if they had joined, taking the subscriptions in turn, before any of the topics existed. */
  private void storeMembers(int count, List<List<String>> subscriptions) {
    GroupRow.Builder group = GroupRow.newBuilder().setName(GROUP).setLastMemberNumber(count);
    subscriptions.forEach(topics -> group.addSubscriptionsBuilder().addAllTopics(topics));
    for (int member = 0; member < count; member++) {
      group
          .addMembersBuilder()
          .setId("m" + member)
          .setNumber(member + 1L)
          .setSubscription(member % subscriptions.size() + 1)
          .getKafkaClientBuilder()
          .setClientId("indexer");
    }
    coordinator.store(group.build());
  }

  private GroupRow row() {
    return coordinator.state().rowOf(GROUP);
  }

  private HeartbeatResponse grantsOf(int member) {
    return GroupRows.grantsOf(row(), "m" + member);
  }

  private static List<String> names(int first, int count) {
    return IntStream.range(first, first + count).mapToObj(number -> "t" + number).toList();
  }

  private static List<TopicShape> shapes(List<String> topics, int partitions) {
    return topics.stream()
        .map(
            name ->
                TopicShape.newBuilder()
                    .setName(name)
                    .setId(name + "-id")
                    .setPartitions(partitions)
                    .build())
        .toList();
  }

  private static Coordinate.Builder join(int member, List<String> topics, List<TopicShape> shapes) {
    Coordinate.Builder operation = Coordinate.newBuilder();
    Attend.Builder attend = operation.getAttendBuilder().addAllShapes(shapes);
    attend.getKafkaClientBuilder().setClientId("indexer");
    attend
        .getHeartbeatBuilder()
        .setGroup(GROUP)
        .setMemberId("m" + member)
        .setJoin(true)
        .addAllTopics(topics);
    return operation;
  }

  /** From outside the group, in every partition. */
  private static Coordinate.Builder commit(List<TopicShape> shapes) {
    Coordinate.Builder operation = Coordinate.newBuilder();
    KafkaCommit.Builder commit = operation.getKafkaCommitBuilder().addAllShapes(shapes);
    commit.getMemberBuilder().setGroup(GROUP).setGeneration(-1);
    for (TopicShape shape : shapes) {
      for (int partition = 0; partition < shape.getPartitions(); partition++) {
        commit
            .addOffsetsBuilder()
            .getPositionBuilder()
            .setTopic(shape.getName())
            .setTopicId(shape.getId())
            .setPartition(partition)
            .setOffset(1);
      }
    }
    return operation;
  }
}
