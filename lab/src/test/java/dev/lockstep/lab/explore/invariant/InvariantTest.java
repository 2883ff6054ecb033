package dev.lockstep.lab.explore.invariant;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.VoteAnswer;
import dev.lockstep.internal.peer.VoteCall;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.journal.LogChange;
import dev.lockstep.lab.journal.LogEntry;
import dev.lockstep.lab.journal.Position;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.replica.Commands;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Each invariant fails on the events that it is about, and on no allowed ones before them. */
class InvariantTest {
  private static final long GROUP = GroupIds.METADATA;
  private static final String A = "a@1";
  private static final String B = "b@1";
  private static final String C = "c@1";
  private static final String D = "d@1";
  private static final List<String> OLD = List.of(A, B, C);
  private static final List<String> NEW = List.of(A, B, D);

  private final RaftModel model = new RaftModel();

  @BeforeEach
  void aLeadsThreeVotersInTermTwo() {
    allowed(new Event.Leads(A, GROUP, 2));
    commit(configuration(2, 1, OLD, List.of()), A, B, C);
  }

  @Test
  void aSecondLeaderOfATermIsSeenByItsEventOrItsAppend() {
    allowed(new Event.Leads(B, GROUP, 3));

    assertBreaks(Invariant.ONE_LEADER_A_TERM, new Event.Leads(C, GROUP, 3));
    assertBreaks(Invariant.ONE_LEADER_A_TERM, new Event.Sent(C, A, append(3, 1), append(3, 1)));
  }

  @Test
  void aSecondVoteInATermIsSeen() {
    allowed(storesVote(C, 3, A));
    allowed(grants(C, 3, A));
    allowed(storesVote(C, 3, B));

    assertBreaks(Invariant.ONE_VOTE_A_TERM, grants(C, 3, B));
  }

  @Test
  void aLeaderWithoutACommittedEntryIsSeen() {
    commit(command(2, 2, "x"), A, B);
    allowed(new Event.Leads(B, GROUP, 3));

    assertBreaks(Invariant.LEADER_COMPLETENESS, new Event.Leads(C, GROUP, 4));
  }

  @Test
  void aVoteThatIsGrantedBeforeItIsSyncedIsSeen() {
    assertBreaks(Invariant.DURABLE_BEFORE_ANSWER, grants(C, 3, B));
  }

  @Test
  void anEntryThatIsAcceptedWhenItIsOnlyWrittenIsSeen() {
    var batch = List.<LogChange>of(new LogChange.Put(GROUP, command(2, 2, "x")));
    var answer = AppendAnswer.newBuilder().setResult(AppendAnswer.Result.ACCEPTED);
    var accepts =
        new Event.Sent(
            B, A, Frame.newBuilder().setAnswer(true).setAppendAnswer(answer).build(), append(2, 1));
    allowed(new Event.Written(B, batch));

    assertBreaks(Invariant.DURABLE_BEFORE_ANSWER, accepts);
    allowed(new Event.Synced(B, batch));
    allowed(accepts);
  }

  @Test
  void twoEntriesWithOneTermAndIndexAreSeen() {
    allowed(stores(A, command(2, 2, "x")));

    assertBreaks(Invariant.LOG_MATCHING, stores(B, command(2, 2, "y")));
  }

  @Test
  void anEntryThatIsAppliedFromOneCopyIsSeen() {
    allowed(stores(A, command(2, 2, "x")));

    assertBreaks(Invariant.COMMITTED_ON_A_QUORUM, new Event.Applied(A, GROUP, 2, 2));
  }

  @Test
  void aJointEntryNeedsTheOldVotersAndWhatFollowsItDoesNot() {
    allowed(stores(A, configuration(2, 2, List.of(A), OLD)));
    assertBreaks(Invariant.COMMITTED_ON_A_QUORUM, new Event.Applied(A, GROUP, 2, 2));

    allowed(stores(B, configuration(2, 2, List.of(A), OLD)));
    commit(command(2, 3, "x"), A);
  }

  @Test
  void aSecondEntryAtACommittedIndexIsSeen() {
    commit(command(2, 2, "x"), A, B);
    allowed(stores(B, command(3, 2, "y")));
    allowed(stores(C, command(3, 2, "y")));

    assertBreaks(Invariant.COMMITTED_NEVER_CHANGES, new Event.Applied(C, GROUP, 3, 2));
  }

  @Test
  void quorumsOverlapThroughAChangeWhoseJointEntryHasCommitted() {
    commit(configuration(2, 2, NEW, OLD), A, B, D);
    commit(configuration(2, 3, NEW, List.of()), A, D);
  }

  @Test
  void leavingAJointConfigurationTooSoonIsSeenWithTheSideToSplitOff() {
    allowed(stores(A, configuration(2, 2, NEW, OLD)));
    allowed(stores(D, configuration(2, 2, NEW, OLD)));

    assertThat(model.observe(stores(A, configuration(3, 3, NEW, List.of()))))
        .containsExactly(
            new Violation(
                "quorums-overlap",
                "a and d could elect a leader of metadata, and so could b and c.",
                Set.of("a", "d")));
  }

  @Test
  void aLostDiskIsInNoQuorum() {
    allowed(new Event.Stopped(A, /* diskLost= */ true));
    allowed(new Event.Stopped(B, /* diskLost= */ true));

    commit(configuration(3, 2, List.of(C), List.of()), C);
  }

  @Test
  void compactionOnASnapshotThatAMemberHasNotReachedIsSeen() {
    commit(command(2, 2, "record"), A, B, C);
    commit(command(2, 3, "snapshot"), A, B, C);
    commit(compaction(4, 3), A, B);
    commit(command(2, 5, "snapshot"), A, B);
    allowed(stores(A, compaction(6, 5)));
    allowed(stores(B, compaction(6, 5)));

    assertBreaks(Invariant.COMPACTION_WAITS_FOR_ALL, new Event.Applied(A, GROUP, 2, 6));
  }

  private void allowed(Event event) {
    assertThat(model.observe(event)).as("%s", event).isEmpty();
  }

  private void assertBreaks(Invariant invariant, Event event) {
    assertThat(model.observe(event))
        .extracting(Violation::name)
        .containsExactly(invariant.toString());
  }

  private void commit(LogEntry entry, String... members) {
    Stream.of(members).forEach(member -> allowed(stores(member, entry)));
    Stream.of(members)
        .forEach(
            member ->
                allowed(
                    new Event.Applied(
                        member, GROUP, entry.position().term(), entry.position().index())));
  }

  private static Event stores(String member, LogEntry entry) {
    return new Event.Synced(member, List.of(new LogChange.Put(GROUP, entry)));
  }

  private static Event storesVote(String voter, long term, String candidate) {
    return new Event.Synced(
        voter, List.of(new LogChange.State(GROUP, Position.ORIGIN, term, candidate)));
  }

  private static Event grants(String voter, long term, String candidate) {
    return new Event.Sent(
        voter,
        candidate,
        Frame.newBuilder()
            .setAnswer(true)
            .setVoteAnswer(VoteAnswer.newBuilder().setGranted(true))
            .build(),
        Frame.newBuilder().setVote(VoteCall.newBuilder().setTerm(term)).build());
  }

  private static Frame append(long term, long previousIndex) {
    return Frame.newBuilder()
        .setAppend(
            AppendCall.newBuilder()
                .setTerm(term)
                .setPreviousIndex(previousIndex)
                .addEntries(Entry.newBuilder().setTerm(term)))
        .build();
  }

  private static LogEntry configuration(
      long term, long index, List<String> voters, List<String> old) {
    return new LogEntry(
        new Position(term, index),
        true,
        Membership.newBuilder().addAllVoters(voters).addAllOldVoters(old).build().toByteString());
  }

  private static LogEntry command(long term, long index, String payload) {
    return new LogEntry(
        new Position(term, index),
        false,
        Commands.encode(Command.getDefaultInstance(), List.of(ByteString.copyFromUtf8(payload))));
  }

  private static LogEntry compaction(long index, long snapshot) {
    Command.Builder command = Command.newBuilder();
    command
        .addOperationsBuilder()
        .getCompactBuilder()
        .addAcknowledgementsBuilder()
        .getSnapshotBuilder()
        .setIndex(snapshot);
    return new LogEntry(new Position(2, index), false, Commands.encode(command.build(), List.of()));
  }
}
