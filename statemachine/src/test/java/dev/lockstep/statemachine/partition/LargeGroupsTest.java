package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.HeartbeatResponse;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.KafkaCommit;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.statemachine.groups.GroupRows;
import dev.lockstep.wire.Coordination;
import java.util.List;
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
    // The topics do not exist yet, which keeps the joins quick.
    IntStream.range(0, MEMBERS - 1)
        .forEach(member -> coordinator.accept(join(member, topics, List.of())));
    coordinator.accept(join(MEMBERS - 1, topics, shapes));

    assertThat(IntStream.range(0, MEMBERS).map(member -> grantsOf(member).getAssignedCount()))
        .containsOnly(PARTITIONS / MEMBERS);
    assertThat(row().getSerializedSize()).isLessThan(256 << 10);
    coordinator.assertRefuses(join(MEMBERS, topics, shapes), REASON_TOO_LARGE);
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
    assertThat(coordinator.state().committedOffsets()).hasSize(PARTITIONS);
    coordinator.assertRefuses(
        join(0, topics, shapes(names(0, 1), PARTITIONS / TOPICS + 1)), REASON_TOO_LARGE);
  }

  @Test
  void oneTopicMoreThanTheLimitIsRefused() {
    List<String> topics = names(0, TOPICS + 1);
    coordinator.assertRefuses(join(0, topics, shapes(topics, 1)), REASON_TOO_LARGE);
  }

  @Test
  void differentSubscriptionsCountUntilTheirLastMemberLeaves() {
    int fitting = Coordination.MAX_SUBSCRIBED_NAMES_PER_GROUP / TOPICS;
    IntStream.range(0, fitting)
        .forEach(member -> coordinator.accept(join(member, names(member, TOPICS), List.of())));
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
  void aGroupHasOffsetsInTheMostTopicsAndNoMore() {
    int topics = Coordination.MAX_TOPICS_READ_PER_GROUP;
    coordinator.accept(commit(shapes(names(0, topics), 1)));
    coordinator.assertRefuses(commit(shapes(names(topics, 1), 1)), REASON_TOO_LARGE);

    coordinator.accept(commit(shapes(names(0, topics), 2 * PARTITIONS / topics)));
    coordinator.assertRefuses(
        commit(shapes(names(0, 1), 2 * PARTITIONS / topics + 1)), REASON_TOO_LARGE);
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
