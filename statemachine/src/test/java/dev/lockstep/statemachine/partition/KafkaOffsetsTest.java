package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_INSTANCE_FENCED;
import static dev.lockstep.api.v1.Reason.REASON_NOT_OWNER;
import static dev.lockstep.api.v1.Reason.REASON_TRANSACTION_OUT_OF_ORDER;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_MEMBER;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.KafkaCommit;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.statemachine.groups.GroupRows;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Who may commit a Kafka group's offsets. */
class KafkaOffsetsTest {
  static final String GROUP = "night shift";

  @AutoClose private final StoredCoordinator coordinator = new StoredCoordinator();

  @Test
  void groupsWhoseNamesBeginAlikeKeepTheirOffsetsApart() {
    List<String> groups = List.of("night", "night shift", "night orders 0", "night!", "nüit 夜");
    groups.forEach(group -> coordinator.accept(commit(outsider(group), groups.indexOf(group))));
    coordinator.reload();

    coordinator.accept(Coordinate.newBuilder().setDeleteGroup("night"));

    for (String group : groups.subList(1, groups.size())) {
      assertThat(offsets(group)).as(group).containsExactly((long) groups.indexOf(group));
    }
  }

  @Test
  void aConsumerOutsideAnEmptyGroupCommitsWhateverIdsItHas() {
    coordinator.accept(commit(outsider(GROUP).setInstanceId("host-1"), 9));
    coordinator.accept(commit(outsider(GROUP).setMemberId("left earlier"), 4));

    assertThat(offsets(GROUP)).containsExactly(4L);
  }

  @Test
  void aMemberOfKip848CommitsOnlyWhatItOwnsAndOnlyInItsEpoch() {
    coordinator.accept(join("a", ""));
    coordinator.accept(join("b", ""));

    coordinator.accept(commit(member("a", 1), 5));
    coordinator.assertRefuses(commit(member("b", 2), 6), REASON_NOT_OWNER);
    coordinator.assertRefuses(commit(member("a", 2), 6), REASON_NOT_OWNER);
    coordinator.assertRefuses(commit(member("c", 1), 6), REASON_UNKNOWN_MEMBER);
    coordinator.assertRefuses(commit(outsider(GROUP), 6), REASON_UNKNOWN_MEMBER);
  }

  @Test
  void aStaticMemberOfKip848IsReplacedOnlyOnceItHasStopped() {
    coordinator.accept(join("a", "host-1"));
    coordinator.accept(join("b", "host-2"));
    coordinator.assertRefuses(join("a2", "host-1"), REASON_INSTANCE_FENCED);
    Coordinate.Builder stop = Coordinate.newBuilder();
    stop.getStaticLeaveBuilder().setGroup(GROUP).setMemberId("a");
    coordinator.accept(stop);
    coordinator.reload();

    coordinator.accept(join("a2", "host-1"));

    assertThat(GroupRows.grantsOf(coordinator.state().rowOf(GROUP), "a2").getAssignedList())
        .hasSize(1);
    coordinator.assertRefuses(commit(member("a", 1), 6), REASON_UNKNOWN_MEMBER);
    coordinator.assertRefuses(join("a3", "host-1"), REASON_INSTANCE_FENCED);
  }

  @Test
  void anOffsetInATransactionCountsFromItsCommitUnlessALaterOneWasStored() {
    coordinator.accept(commitInTransaction(0, 10));
    mark(0, Fate.FATE_ABORTED);
    assertThat(offsets(GROUP)).isEmpty();
    coordinator.assertRefuses(commitInTransaction(0, 11), REASON_TRANSACTION_OUT_OF_ORDER);

    coordinator.accept(commitInTransaction(1, 20));
    coordinator.reload();
    mark(1, Fate.FATE_COMMITTED);
    assertThat(offsets(GROUP)).containsExactly(20L);

    coordinator.accept(commitInTransaction(2, 30));
    coordinator.accept(commit(outsider(GROUP), 25));
    mark(2, Fate.FATE_COMMITTED);
    assertThat(offsets(GROUP)).containsExactly(25L);
  }

  @Test
  void aNegativeOffsetLeavesTheGroupWithoutOne() {
    coordinator.accept(commit(outsider(GROUP), 5));
    coordinator.accept(commit(outsider(GROUP), -1));
    assertThat(offsets(GROUP)).isEmpty();

    coordinator.accept(commit(outsider(GROUP), 6));
    coordinator.accept(commitInTransaction(0, -1));
    assertThat(offsets(GROUP)).contains(6L);
    mark(0, Fate.FATE_COMMITTED);
    assertThat(offsets(GROUP)).isEmpty();
  }

  private List<Long> offsets(String group) {
    return rows(group).stream().map(row -> row.getPosition().getOffset()).toList();
  }

  private List<OffsetRow> rows(String group) {
    return coordinator.state().group(group).orElseThrow().offsets();
  }

  private void mark(int number, Fate outcome) {
    var marker = Marker.newBuilder().setProducerId(1).setEpoch(number).setFate(outcome);
    coordinator.apply(Operation.newBuilder().setMark(marker));
  }

  static Coordinate.Builder join(String id, String instance) {
    Coordinate.Builder operation = Coordinate.newBuilder();
    Attend.Builder attend = operation.getAttendBuilder();
    attend.getKafkaClientBuilder().setInstanceId(instance);
    attend.getHeartbeatBuilder().setGroup(GROUP).setMemberId(id).setJoin(true).addTopics("orders");
    attend.addShapesBuilder().setName("orders").setId("orders-id").setPartitions(1);
    return operation;
  }

  static Coordinate.Builder commitInTransaction(int number, long offset) {
    Coordinate.Builder operation = commit(outsider(GROUP), offset);
    KafkaCommit.Builder commit = operation.getKafkaCommitBuilder();
    commit.getTransactionBuilder().setTransactionalId("copier").setProducerId(1).setEpoch(number);
    commit.getEnlistmentBuilder().setDeadlineMs(Long.MAX_VALUE);
    return operation;
  }

  /** In partition 0 of "orders". */
  static Coordinate.Builder commit(MemberRef.Builder member, long offset) {
    Coordinate.Builder operation = Coordinate.newBuilder();
    var committed = operation.getKafkaCommitBuilder().setMember(member).addOffsetsBuilder();
    committed.getPositionBuilder().setTopic("orders").setTopicId("orders-id").setOffset(offset);
    committed.getKafkaBuilder().setMetadata("at " + offset);
    return operation;
  }

  static MemberRef.Builder member(String id, int epoch) {
    return MemberRef.newBuilder().setGroup(GROUP).setMemberId(id).setGeneration(epoch);
  }

  static MemberRef.Builder outsider(String group) {
    return MemberRef.newBuilder().setGroup(group).setGeneration(-1);
  }
}
