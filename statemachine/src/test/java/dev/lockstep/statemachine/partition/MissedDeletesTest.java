package dev.lockstep.statemachine.partition;

import static dev.lockstep.statemachine.partition.KafkaOffsetsTest.GROUP;
import static dev.lockstep.statemachine.partition.KafkaOffsetsTest.commit;
import static dev.lockstep.statemachine.partition.KafkaOffsetsTest.commitInTransaction;
import static dev.lockstep.statemachine.partition.KafkaOffsetsTest.join;
import static dev.lockstep.statemachine.partition.KafkaOffsetsTest.member;
import static dev.lockstep.statemachine.partition.KafkaOffsetsTest.outsider;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.KafkaCommit;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.NotePurges;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.PartitionOffsets;
import dev.lockstep.wire.Coordination;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which purges a coordinator holds against a Kafka group. */
class MissedDeletesTest {
  @AutoClose private final StoredCoordinator coordinator = new StoredCoordinator();

  @Test
  void aPurgePastTheOffsetIsAMissedDeleteUntilTheGroupGoesBack() {
    commitUnchecked(10);
    review(10, 40);
    assertThat(hasMissedDelete()).as("purged before it began").isFalse();
    commitChecked(commit(outsider(GROUP), 50), 40);
    review(50, 50);
    assertThat(hasMissedDelete()).as("purged behind it").isFalse();

    review(50, 51);
    commitUnchecked(60);
    assertThat(hasMissedDelete()).isTrue();

    commitUnchecked(0);
    review(60, 70);
    assertThat(hasMissedDelete()).as("noted for an offset that it has left").isFalse();
    review(0, 70);
    review(0, 80);
    assertThat(hasMissedDelete()).as("it has read nothing").isFalse();
  }

  @Test
  void aMissedDeleteIsKeptWhenAnOffsetInATransactionReplacesTheOneThatMissedIt() {
    commitChecked(commit(outsider(GROUP), 10), 0);
    commitChecked(commitInTransaction(0, 30), 0);

    review(10, 20);
    mark(0, Fate.FATE_COMMITTED);

    assertThat(hasMissedDelete()).isTrue();
  }

  @Test
  void theEntryThatCommitsPastAPurgeAlsoMarksTheGroup() {
    commitChecked(commit(outsider(GROUP), 10), 0);

    commitChecked(commit(outsider(GROUP), 30), 20);
    coordinator.reload();

    assertThat(hasMissedDelete()).isTrue();
  }

  @Test
  void theNextCoordinatorMakesAComparisonThatCommitsWentWithout() {
    commitChecked(commit(outsider(GROUP), 10), 0);
    commitUnchecked(30);
    commitUnchecked(40);
    coordinator.reload();

    review(40, 20);

    assertThat(hasMissedDelete()).isTrue();
  }

  @Test
  void aPurgeAfterALateComparisonIsNotHeldAgainstTheEarlierOffset() {
    commitChecked(commit(outsider(GROUP), 10), 0);
    commitUnchecked(30);
    review(30, 0);

    review(10, 20);
    review(30, 20);

    assertThat(hasMissedDelete()).isFalse();
  }

  @Test
  void aRepeatedOffsetIsLeftToTheReviewWhichMissesNothing() {
    commitUnchecked(10);
    assertThat(isWatchedAt(10)).as("before any purge is known").isFalse();
    commitChecked(commit(outsider(GROUP), 10), 0);
    commitUnchecked(30);
    commitChecked(commitInTransaction(0, 40), 0);
    assertThat(isWatchedAt(40)).as("only pending").isFalse();
    mark(0, Fate.FATE_ABORTED);
    assertThat(isWatchedAt(30)).isTrue();

    commitUnchecked(30);
    review(30, 20);

    assertThat(hasMissedDelete()).isTrue();
  }

  /** When it begins, the partition is cleaned below 20 and ends at 50. */
  @ParameterizedTest
  @CsvSource({"30, 20, false", "30, 21, true", "60, 50, false", "60, 51, true"})
  void aFirstCommitIsComparedWithThePurgesSinceTheGroupBegan(
      long first, long purgedEnd, boolean missed) {
    begin();
    coordinator.reload();

    commitChecked(commit(member("a", 1), first), purgedEnd);

    assertThat(hasMissedDelete()).isEqualTo(missed);
    assertThat(coordinator.state().rowOf(GROUP).getBeginningsList()).isEmpty();
  }

  @Test
  void theBeginningOutlastsAFirstTransactionThatAborts() {
    begin();
    commitChecked(commitInTransaction(0, 30), 20);
    mark(0, Fate.FATE_ABORTED);

    commitChecked(commit(member("a", 1), 60), 55);

    assertThat(hasMissedDelete()).isTrue();
  }

  @Test
  void aGroupThatAToolSetsToTheStartBeginsAfresh() {
    begin();
    Coordinate.Builder leave = Coordinate.newBuilder();
    leave.getLeaveBuilder().setGroup(GROUP).setMemberId("a");
    coordinator.accept(leave);
    Coordinate.Builder reset = commit(outsider(GROUP), 0);
    offsetOf(reset).getKafkaBuilder().setLeaderEpoch(-1);
    commitChecked(reset, 20);

    commitChecked(commit(outsider(GROUP), 60), 55);

    assertThat(hasMissedDelete()).isFalse();
  }

  @Test
  void groupsThatNeverCommitFillNoMoreThanTheCoordinatorsLimit() {
    int kept = 0;
    for (int group = 0; group < 5; group++) {
      Coordinate.Builder join = join("a", "");
      join.getAttendBuilder().getHeartbeatBuilder().setGroup("idle-" + group);
      coordinator.accept(join);
      Coordinate.Builder operation = Coordinate.newBuilder();
      NotePurges.Builder note = operation.getNotePurgesBuilder().setGroup("idle-" + group);
      for (int partition = 0; partition < 30_000; partition++) {
        note.addSeenBuilder().getPositionBuilder().setTopicId("wide-id").setPartition(partition);
      }
      coordinator.accept(operation);
      kept += coordinator.state().rowOf("idle-" + group).getBeginnings(0).getPartitionsCount();
    }
    assertThat(kept).isEqualTo(Coordination.MAX_OFFSETS_PER_COORDINATOR);
  }

  private void begin() {
    coordinator.accept(join("a", ""));
    Coordinate.Builder operation = Coordinate.newBuilder();
    seenIn(operation).getPartitionBuilder().setCleanedOffset(20).setStableOffset(50);
    coordinator.accept(operation);
  }

  private void review(long offset, long purgedEnd) {
    Coordinate.Builder operation = Coordinate.newBuilder();
    seenIn(operation).setPartition(purgedBelow(purgedEnd)).getPositionBuilder().setOffset(offset);
    coordinator.accept(operation);
  }

  private static NotePurges.Seen.Builder seenIn(Coordinate.Builder operation) {
    NotePurges.Seen.Builder seen =
        operation.getNotePurgesBuilder().setGroup(GROUP).addSeenBuilder();
    seen.getPositionBuilder().setTopic("orders").setTopicId("orders-id");
    return seen;
  }

  private void commitChecked(Coordinate.Builder operation, long purgedEnd) {
    offsetOf(operation).setCompacted(true).setPartition(purgedBelow(purgedEnd));
    coordinator.accept(operation);
  }

  /** As when the partition's leader does not answer. */
  private void commitUnchecked(long offset) {
    Coordinate.Builder operation = commit(outsider(GROUP), offset);
    offsetOf(operation).setCompacted(true);
    coordinator.accept(operation);
  }

  private static KafkaCommit.Offset.Builder offsetOf(Coordinate.Builder operation) {
    return operation.getKafkaCommitBuilder().getOffsetsBuilder(0);
  }

  private static PartitionOffsets.Builder purgedBelow(long end) {
    return PartitionOffsets.newBuilder().setPurgedEnd(end).setCleanedOffset(end);
  }

  private void mark(int number, Fate outcome) {
    var marker = Marker.newBuilder().setProducerId(1).setEpoch(number).setFate(outcome);
    coordinator.apply(Operation.newBuilder().setMark(marker));
  }

  private boolean isWatchedAt(long offset) {
    return coordinator
        .state()
        .isWatchedAt(GROUP, offsetOf(commit(outsider(GROUP), offset)).getPosition());
  }

  private boolean hasMissedDelete() {
    return coordinator
        .state()
        .group(GROUP)
        .orElseThrow()
        .offsets()
        .get(0)
        .getKafka()
        .getMissedDelete();
  }
}
