package dev.lockstep.server.consensus.ratis;

import static dev.lockstep.server.consensus.ratis.ScriptedGroup.assertStaysPending;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.done;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.eventually;
import static dev.lockstep.server.consensus.ratis.ScriptedPeer.entries;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.VoteCall;
import dev.lockstep.internal.state.ChangeHold;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.consensus.Proposer;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.transport.Peer;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.apache.ratis.protocol.RaftPeerId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a real leader makes of scripted followers. */
class LeaderTest extends OnScriptedGroup {
  @Test
  void theCommitIndexInARefusalIsNoMatch() throws IOException {
    RatisReplica leader = group.openLeader();
    holdOnBoth(call -> true);
    var write = propose(leader, "x");
    eventually().until(() -> !group.b.held.isEmpty() && leader.log().durableIndex() == 2);

    var refusal =
        AppendAnswer.newBuilder().setTerm(leader.term()).setNextIndex(3).setCommitIndex(2);
    group.b.held.forEach(
        call -> call.answer().complete(Frame.newBuilder().setAppendAnswer(refusal)));

    assertStaysPending(write);
  }

  @Test
  void anAcceptedHeartbeatCommitsNothing() throws IOException {
    RatisReplica leader = group.openLeader();
    holdOnBoth(call -> call.getEntriesCount() > 0);
    var write = propose(leader, "x");
    eventually().until(() -> !group.b.held.isEmpty() && !group.c.held.isEmpty());

    done(leader.leadership().readIndex());

    assertStaysPending(write);
  }

  @Test
  void anEntryWhoseAnswerWasLostCommitsWithoutAnotherWrite() throws IOException {
    RatisReplica leader = group.openLeader();
    holdOnBoth(call -> call.getPreviousIndex() + call.getEntriesCount() == 2);
    var write = propose(leader, "x");
    eventually().until(() -> group.b.held.size() == 1);
    var unused = leader.leadership().readIndex();
    eventually().until(() -> group.b.held.size() == 2);

    // When a connection breaks, its calls fail in no particular order.
    group.b.holds = call -> false;
    group.b.held.get(1).answer().completeExceptionally(new IOException("The heartbeat is lost"));
    group.b.held.get(0).answer().completeExceptionally(new IOException("The answer is lost"));

    assertThat(done(write).index()).isEqualTo(2);
  }

  @Test
  void everyCurrentReadAsksAMajorityAgain() throws IOException {
    RatisReplica leader = group.openLeader();
    assertThat(done(leader.leadership().readIndex())).isEqualTo(1);

    var deposed =
        AppendAnswer.newBuilder().setResult(AppendAnswer.Result.STALE_TERM).setTerm(9).build();
    for (ScriptedPeer peer : List.of(group.b, group.c)) {
      peer.transport.handle(
          Frame.BodyCase.APPEND,
          (from, call) ->
              CompletableFuture.completedFuture(Frame.newBuilder().setAppendAnswer(deposed)));
    }

    assertThatThrownBy(() -> done(leader.leadership().readIndex()))
        .hasCauseInstanceOf(ApiException.class);
  }

  @Test
  void withoutItsMajorityItStepsDownThoughWritesTrickleIn() throws IOException {
    RatisReplica leader = group.openLeader();
    holdOnBoth(call -> true);
    var pending = propose(leader, "pending");
    eventually().until(() -> leader.log().lastIndex() == 2);

    group.b.transport.close();
    group.c.transport.close();
    eventually().until(() -> propose(leader, "trickle").isCompletedExceptionally());

    assertThat(leader.leadership().isReady()).isFalse();
    assertThat(outcomeOf(pending)).isEqualTo(Outcome.OUTCOME_UNKNOWN);
    assertThat(outcomeOf(propose(leader, "late"))).isEqualTo(Outcome.OUTCOME_NOT_WRITTEN);
  }

  @Test
  void aWriteThatArrivesJustAsTheMajorityIsLostIsNotStamped() throws IOException {
    RatisReplica leader = group.openLeader();
    CompletableFuture<?> write;

    // The lock keeps the leader from noticing.
    synchronized (leader) {
      group.b.transport.close();
      group.c.transport.close();
      eventually().until(() -> group.transport.peers().stream().noneMatch(Peer::isUp));
      write = propose(leader, "x");
    }

    assertThat(outcomeOf(write)).isEqualTo(Outcome.OUTCOME_NOT_WRITTEN);
    assertThat(leader.log().lastIndex()).isEqualTo(1);
  }

  @Test
  void aWriteThatNoMajorityStoresHasADeadline(@TempDir Path other) throws IOException {
    group.close();
    group = new ScriptedGroup(other, Duration.ofSeconds(3));
    RatisReplica leader = group.openLeader();
    holdOnBoth(call -> true);

    assertThat(outcomeOf(propose(leader, "x"))).isEqualTo(Outcome.OUTCOME_UNKNOWN);
  }

  @Test
  void aWriteThatTheNextLeaderCommitsIsNotCalledUnwritten() throws IOException {
    RatisReplica leader = group.openLeader();
    long term = leader.term();
    holdOnBoth(call -> true);
    var write = propose(leader, "x");
    eventually().until(() -> leader.log().durableIndex() == 2);

    done(group.b.append(entries(term + 1, term, 2, "y").setCommitIndex(3)));

    assertThat(outcomeOf(write)).isEqualTo(Outcome.OUTCOME_UNKNOWN);
    eventually().untilAsserted(() -> assertThat(group.applied).containsExactly("x", "y"));
  }

  @Test
  void aWriteThatTheNextLeaderReplacesDoesNotGetTheOthersResult() throws IOException {
    RatisReplica leader = group.openLeader();
    long term = leader.term();
    holdOnBoth(call -> true);
    var write = propose(leader, "x");
    eventually().until(() -> leader.log().durableIndex() == 2);

    done(group.b.append(entries(term + 1, term, 1, "y").setCommitIndex(2)));

    eventually().untilAsserted(() -> assertThat(group.applied).containsExactly("y"));
    assertThat(outcomeOf(write)).isEqualTo(Outcome.OUTCOME_UNKNOWN);
  }

  @Test
  void anOversizedWriteIsRefusedBeforeItCostsTheLeadership() throws IOException {
    RatisReplica leader = group.openLeader();

    assertThatThrownBy(() -> done(propose(leader, "x".repeat(Journal.MAX_ENTRY_BYTES + 1))))
        .isInstanceOf(IllegalArgumentException.class);

    assertThat(done(propose(leader, "x")).index()).isEqualTo(2);
  }

  @Test
  void aCommandThatAMemberMayNotKnowIsNotProposed() throws IOException {
    RatisReplica leader = group.openLeader();
    var ofLevel3 = Operation.newBuilder().setChangeHold(ChangeHold.getDefaultInstance());

    assertThatThrownBy(() -> done(leader.proposer().propose(ofLevel3)))
        .cause()
        .isInstanceOfSatisfying(
            ApiException.class,
            e -> assertThat(e.reason()).isEqualTo(Reason.REASON_UPGRADE_NEEDED));
    assertThat(leader.log().lastIndex()).isEqualTo(1);
  }

  @Test
  void aFrozenFollowerHoldsUpNoWriteAndIsSentOnlyAWindow() throws IOException {
    RatisReplica leader = group.openLeader();
    group.c.holds = call -> true;

    for (int i = 0; i < 24; i++) {
      done(propose(leader, "x".repeat(1 << 20)));
    }

    assertThat(group.c.held.stream().mapToInt(held -> held.call().getSerializedSize()).sum())
        .isLessThan(11 << 20);
    group.c.holds = call -> false;
    group.c.held.forEach(held -> held.answer().completeExceptionally(new IOException("Thawed")));
    done(leader.leadership().awaitEveryVoter(25));
  }

  @Test
  void aTransferToANodeThatHasJustDiedDoesNotEndWritesForGood(@TempDir Path other)
      throws IOException {
    group.close();
    group = new ScriptedGroup(other, Duration.ofSeconds(2));
    RatisReplica leader = group.openLeader();
    group.c.transport.close();
    eventually().until(() -> !group.transport.isUp(group.c.id()));

    assertThat(done(leader.leadership().transfer(RaftPeerId.valueOf(group.c.id()))).isSuccess())
        .isFalse();

    assertThat(done(propose(leader, "x")).index()).isGreaterThan(1);
  }

  @Test
  void havingVotedForItsSuccessorItDoesNotStandAgainstIt() throws IOException {
    RatisReplica leader = group.openLeader();
    var asked = new CompletableFuture<Frame.Builder>();
    group.b.transport.handle(
        Frame.BodyCase.VOTE,
        (from, call) -> {
          asked.complete(Frame.newBuilder());
          return asked;
        });

    // While the vote awaits its fsync, a review finds the group without a leader.
    group.disk.hold();
    var call =
        VoteCall.newBuilder().setTerm(leader.term() + 1).setLastTerm(leader.term()).setLastIndex(1);
    var vote = group.c.call(Frame.newBuilder().setVote(call));
    eventually().until(() -> group.replicas.leaders().of(0).isEmpty());
    assertStaysPending(vote);
    group.disk.release();

    assertThat(done(vote).getVoteAnswer().getGranted()).isTrue();
    assertStaysPending(asked);
  }

  private void holdOnBoth(Predicate<AppendCall> which) {
    group.b.holds = which;
    group.c.holds = which;
  }

  private static CompletableFuture<Proposer.Decision> propose(RatisReplica leader, String value) {
    return leader.proposer().propose(Operation.newBuilder(), ByteString.copyFromUtf8(value));
  }

  private static Outcome outcomeOf(CompletableFuture<?> write) {
    Throwable failure = done(write.handle((decision, thrown) -> thrown));
    assertThat(failure).isInstanceOf(ApiException.class);
    return ((ApiException) failure).detail().getOutcome();
  }
}
