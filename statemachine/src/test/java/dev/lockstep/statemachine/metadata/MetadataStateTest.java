package dev.lockstep.statemachine.metadata;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_SETTING;
import static dev.lockstep.api.v1.Reason.REASON_RESTORE_UNFINISHED;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static dev.lockstep.api.v1.Reason.REASON_TOPIC_EXISTS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.AbandonMove;
import dev.lockstep.internal.state.AddPartitions;
import dev.lockstep.internal.state.AlterTopic;
import dev.lockstep.internal.state.ChangeMoveSettings;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.CreateTopic;
import dev.lockstep.internal.state.DeleteTopic;
import dev.lockstep.internal.state.EndMove;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.IssueProducerId;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.PlacementRef;
import dev.lockstep.internal.state.Recover;
import dev.lockstep.internal.state.SetStanding;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.StartMove;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.statemachine.replica.Payload;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.wire.Limits;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MetadataStateTest {
  private static final Placement ON_N1 = Placement.newBuilder().addReplicas("n1@a").build();

  @TempDir Path directory;
  private StateStore store;
  private MetadataState state;
  private int level;

  @BeforeEach
  void open() {
    store = StateStore.open(directory, "a", 16 << 20, failure -> {});
    state = new MetadataState(store.keyspace(GroupIds.METADATA), Founding.getDefaultInstance());
  }

  @AfterEach
  void close() {
    store.close();
  }

  @Test
  void onlyTheRequestThatCreatedATopicMayRepeatItself() {
    TopicRecord created = create("first", 1).getTopic();

    assertThat(create("first", 1).getTopic()).isEqualTo(created);
    assertThat(create("second", 1).getRefusal().getReason()).isEqualTo(REASON_TOPIC_EXISTS);
  }

  @Test
  void serialsAndProducerIdsAreNotReusedAfterARestart() {
    TopicRecord deleted = create("first", 1).getTopic();
    apply(Operation.newBuilder().setDeleteTopic(DeleteTopic.newBuilder().setName("orders")));
    var issue = Operation.newBuilder().setIssueProducerId(IssueProducerId.getDefaultInstance());
    assertThat(apply(issue).getProducerId()).isEqualTo(1);
    store.flush();
    close();
    open();

    assertThat(state.lastProducerId()).isEqualTo(1);
    assertThat(apply(issue).getProducerId()).isEqualTo(2);
    TopicRecord successor = create("second", 1).getTopic();
    TopicRecord notYetSeen = successor.toBuilder().setSerial(successor.getSerial() + 1).build();
    assertThat(state.current().deletedGroups())
        .accepts(GroupIds.of(deleted, 0))
        .rejects(GroupIds.METADATA, GroupIds.of(successor, 0), GroupIds.of(notYetSeen, 0));
  }

  @Test
  void overlappingGrowthAddsEachPartitionOnceAndNeverShrinks() {
    create("first", 1);

    assertThat(grow(1, 2).getTopic().getPartitionsCount()).isEqualTo(3);
    assertThat(grow(1, 3).getTopic().getPartitionsCount()).isEqualTo(4);
    assertThat(grow(1, 1).getRefusal().getReason()).isEqualTo(REASON_INVALID_REQUEST);
  }

  @Test
  void aNodeTakesMoreReplicasOnlyOnceEveryReleaseAllowsIt() {
    create("first", 4096);
    assertThat(grow(4096, 1).getRefusal().getReason()).isEqualTo(REASON_TOO_LARGE);

    level = CommandLevels.V3;
    assertThat(grow(4096, 1).getTopic().getPartitionsCount()).isEqualTo(4097);
  }

  @Test
  void aRefusedChangeLeavesNoTrace() {
    level = CommandLevels.V3;
    create("first", Limits.MAX_REPLICAS_PER_NODE);
    ClusterMetadata before = state.current();
    var contradiction =
        AlterTopic.newBuilder()
            .setName("orders")
            .putSet("min.compaction.lag.ms", "2")
            .putSet("max.compaction.lag.ms", "1");

    assertThat(grow(Limits.MAX_REPLICAS_PER_NODE, 1).getRefusal().getReason())
        .isEqualTo(REASON_TOO_LARGE);
    assertThat(apply(Operation.newBuilder().setAlterTopic(contradiction)).getRefusal().getReason())
        .isEqualTo(REASON_INVALID_SETTING);
    assertThat(state.current()).isSameAs(before);
  }

  @Test
  void aMoveEndsOnlyOnTheReportOfALeaderThatKnowsItsEpoch() {
    create("first", 1);
    apply(Operation.newBuilder().setPutMember(MemberIds.bare("n2@b")));
    var start = StartMove.newBuilder().setPlacement(atEpoch(0)).addTarget("n2@b");
    apply(Operation.newBuilder().setStartMove(start));
    apply(Operation.newBuilder().setAbandonMove(AbandonMove.newBuilder().setPlacement(atEpoch(1))));

    assertThat(endMove(1, "n2@b").hasRefusal()).isTrue();
    assertThat(dismiss("n2@b").hasRefusal()).isTrue();
    assertThat(endMove(2, "n1@a").getTopic().getPartitions(0))
        .isEqualTo(ON_N1.toBuilder().setEpoch(2).build());
    assertThat(endMove(2, "n2@b").hasRefusal()).isTrue();
    assertThat(apply(Operation.newBuilder().setStartMove(start)).hasRefusal()).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"2, n1@a, n2@b", "3, n1@a, n1@a", "3, n3@c, n2@b"})
  void fromLevel3AMoveThatIsStoppedInTimeKeepsThePreferredLeader(
      int at, String otherVoter, String preferred) {
    level = at;
    apply(Operation.newBuilder().setPutMember(MemberIds.bare("n3@c")));
    var topic =
        TopicRecord.newBuilder()
            .setName("orders")
            .addPartitions(ON_N1.toBuilder().addReplicas("n2@b"));
    apply(Operation.newBuilder().setCreateTopic(CreateTopic.newBuilder().setTopic(topic)));
    var start = StartMove.newBuilder().setPlacement(atEpoch(0)).addTarget("n2@b").addTarget("n3@c");
    apply(Operation.newBuilder().setStartMove(start));
    apply(Operation.newBuilder().setAbandonMove(AbandonMove.newBuilder().setPlacement(atEpoch(1))));

    var end = EndMove.newBuilder().setPlacement(atEpoch(2)).addVoters(otherVoter).addVoters("n2@b");
    Placement after = apply(Operation.newBuilder().setEndMove(end)).getTopic().getPartitions(0);

    assertThat(after.getReplicasList()).hasSize(2).startsWith(preferred);
  }

  @ParameterizedTest
  @CsvSource({"n1@a, n1@a, false", "n2@b, n2@b, true", "n1@a n2@b, n2@b, true"})
  void aCancelledMoveEndsAsItBeganOrElseAtItsTargetAndPinned(
      String voters, String replica, boolean pinned) {
    level = CommandLevels.V3;
    create("first", 1);
    apply(Operation.newBuilder().setPutMember(MemberIds.bare("n2@b")));
    apply(
        Operation.newBuilder()
            .setStartMove(
                StartMove.newBuilder()
                    .setPlacement(atEpoch(0))
                    .addTarget("n2@b")
                    .setRequested(true)));
    apply(
        Operation.newBuilder()
            .setAbandonMove(AbandonMove.newBuilder().setPlacement(atEpoch(1)).setCancelled(true)));

    var end =
        EndMove.newBuilder().setPlacement(atEpoch(2)).addAllVoters(List.of(voters.split(" ")));
    Placement after = apply(Operation.newBuilder().setEndMove(end)).getTopic().getPartitions(0);
    if (end.getVotersCount() > 1) {
      assertThat(after.getAbandoned()).isFalse();
      after = endMove(3, "n2@b").getTopic().getPartitions(0);
    }

    assertThat(after.toBuilder().clearEpoch().clearMovedAtMs().build())
        .isEqualTo(Placement.newBuilder().addReplicas(replica).setPinned(pinned).build());
  }

  @Test
  void aMoveThatWasPlannedBeforeAPinIsRefused() {
    level = CommandLevels.V3;
    create("first", 1);
    apply(Operation.newBuilder().setPutMember(MemberIds.bare("n2@b")));
    var planned = StartMove.newBuilder().setPlacement(atEpoch(0)).addTarget("n2@b");

    apply(Operation.newBuilder().setPin(atEpoch(0)));

    assertThat(apply(Operation.newBuilder().setStartMove(planned)).getRefusal().getMessage())
        .contains("has just changed");
  }

  @Test
  void theThrottleIsStoredAndOutlastsAPauseOfBalancing() {
    var change = ChangeMoveSettings.newBuilder().setThrottleBytesPerSecond(1 << 20);
    apply(Operation.newBuilder().setChangeMoveSettings(change));
    apply(Operation.newBuilder().setChangeMoveSettings(change.clear().setPauseBalancingMs(1000)));

    var reopened =
        new MetadataState(store.keyspace(GroupIds.METADATA), Founding.getDefaultInstance());

    assertThat(reopened.moveSettings().getThrottleBytesPerSecond()).isEqualTo(1 << 20);
    assertThat(reopened.moveSettings().getBalancingPausedUntilMs()).isPositive();
  }

  @Test
  void aMemberThatIsGoneStaysGone() {
    var announce = Operation.newBuilder().setPutMember(MemberIds.bare("n2@b"));
    apply(announce);
    dismiss("n2@b");

    apply(announce);

    assertThat(state.current().members()).isEmpty();
    assertThat(state.current().gone()).containsExactly("n2@b");
  }

  private static PlacementRef atEpoch(long epoch) {
    return PlacementRef.newBuilder().setTopic("orders").setEpoch(epoch).build();
  }

  private Verdict endMove(long epoch, String voter) {
    return apply(
        Operation.newBuilder()
            .setEndMove(EndMove.newBuilder().setPlacement(atEpoch(epoch)).addVoters(voter)));
  }

  private Verdict dismiss(String member) {
    return apply(
        Operation.newBuilder()
            .setSetStanding(SetStanding.newBuilder().setMember(member).setStanding(Standing.GONE)));
  }

  @Test
  void aCompactedTopicGrowsOnlyAtTheRevisionThatWasChecked() {
    level = CommandLevels.V3;
    create("first", 1);
    TopicRecord compacted = setPolicy("compact").getTopic();
    assertThat(grow(1, 1).hasRefusal()).as("unchecked").isTrue();

    TopicRecord cancelled = setKeyCheck(compacted, 2);
    setKeyCheck(cancelled, 0);
    assertThat(grow(1, 1, cancelled.getRevision()).hasRefusal()).as("cancelled").isTrue();

    TopicRecord checked = setKeyCheck(cancelled, 2);
    assertThat(grow(1, 1, cancelled.getRevision()).hasRefusal()).as("an earlier check").isTrue();
    assertThat(grow(1, 1, checked.getRevision()).getTopic().getPartitionsCount()).isEqualTo(2);

    setPolicy("delete");
    assertThat(setPolicy("compact").hasRefusal()).as("compacted again, unchecked").isTrue();
  }

  @Test
  void anEntryOfAnEarlierLevelGrowsACompactedTopicAsItFirstDid() {
    create("first", 1);
    TopicRecord compacted = setPolicy("compact").getTopic();

    assertThat(grow(1, 1).getTopic()).isEqualTo(compacted.toBuilder().addPartitions(ON_N1).build());
  }

  @Test
  void afterARecoveryATopicIsNewerThanAnyFenceThatWasLost() {
    level = CommandLevels.V3;
    create("first", 1);

    apply(Operation.newBuilder().setRecover(Recover.getDefaultInstance()));

    assertThat(state.current().topic("orders", "").getRevision()).isGreaterThan(Integer.MAX_VALUE);
  }

  @Test
  void aTopicThatIsBeingRestoredGetsNoPartitions() {
    var topic = TopicRecord.newBuilder().setName("orders").setRestoring(true).addPartitions(ON_N1);
    apply(Operation.newBuilder().setCreateTopic(CreateTopic.newBuilder().setTopic(topic)));

    assertThat(grow(1, 1).getRefusal().getReason()).isEqualTo(REASON_RESTORE_UNFINISHED);
  }

  @Test
  void aTopicOfAnEarlierReleaseMayHaveGrownAndIsCheckedBeforeItIsCompacted() {
    create("first", 2);
    assertThat(setPolicy("compact").hasRefusal()).as("replayed").isFalse();
    setPolicy("delete");

    level = CommandLevels.V3;

    assertThat(setPolicy("compact").hasRefusal()).isTrue();
  }

  private Verdict setPolicy(String policy) {
    var change = AlterTopic.newBuilder().setName("orders").putSet("cleanup.policy", policy);
    return apply(Operation.newBuilder().setAlterTopic(change));
  }

  private TopicRecord setKeyCheck(TopicRecord topic, int partitions) {
    return apply(Operation.newBuilder().setSetKeyCheck(KeyChecks.at(topic, partitions))).getTopic();
  }

  private Verdict create(String requestId, int partitions) {
    var topic =
        TopicRecord.newBuilder()
            .setName("orders")
            .setRequestId(requestId)
            .addAllPartitions(Collections.nCopies(partitions, ON_N1));
    return apply(Operation.newBuilder().setCreateTopic(CreateTopic.newBuilder().setTopic(topic)));
  }

  private Verdict grow(int first, int count) {
    return grow(first, count, /* checkedRevision= */ 0);
  }

  private Verdict grow(int first, int count, long checkedRevision) {
    return apply(
        Operation.newBuilder()
            .setAddPartitions(
                AddPartitions.newBuilder()
                    .setName("orders")
                    .setFirstPartition(first)
                    .setCheckedRevision(checkedRevision)
                    .addAllPartitions(Collections.nCopies(count, ON_N1))));
  }

  private Verdict apply(Operation.Builder operation) {
    ByteString entry =
        Commands.encode(
            Command.newBuilder().setLevel(level).addOperations(operation).build(), List.of());
    return state.apply(1, state.progress().getIndex() + 1, new Payload(entry, 0)).get(0);
  }
}
