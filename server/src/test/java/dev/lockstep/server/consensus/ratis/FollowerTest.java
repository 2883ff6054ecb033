package dev.lockstep.server.consensus.ratis;

import static dev.lockstep.internal.peer.AppendAnswer.Result.ACCEPTED;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.assertStaysPending;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.done;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.eventually;
import static dev.lockstep.server.consensus.ratis.ScriptedPeer.entries;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.VoteAnswer;
import dev.lockstep.internal.peer.VoteCall;
import dev.lockstep.internal.state.Abstention;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Progress;
import dev.lockstep.server.storage.journal.Abstentions;
import dev.lockstep.server.storage.journal.LogPosition;
import dev.lockstep.server.storage.journal.Vote;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.ratis.util.CodeInjectionForTesting;
import org.junit.jupiter.api.Test;

/** What a real replica tells scripted leaders and candidates. */
class FollowerTest extends OnScriptedGroup {
  @Test
  void aLongerAppendIsNotTakenForACopyOfOneInFlight() throws IOException {
    RatisReplica replica = followerOfB();
    group.disk.hold();
    var first = group.b.append(entries(2, 1, 0, "x"));
    var longer = group.b.append(entries(2, 1, 0, "x", "y", "z"));
    done(group.b.append(entries(2, 1, 0)));
    group.disk.release();

    assertThat(List.of(done(first), done(longer))).allMatch(a -> a.getResult() == ACCEPTED);
    assertThat(replica.log().durableIndex()).isEqualTo(3);
  }

  @Test
  void aResentAppendWaitsForTheFirstCopysFsync() throws IOException {
    followerOfB();
    group.disk.hold();
    var first = group.b.append(entries(2, 1, 0, "x"));
    var resent = group.b.append(entries(2, 1, 0, "x"));
    done(group.b.append(entries(2, 1, 0)));

    assertThat(first).isNotDone();
    assertThat(resent).isNotDone();
    group.disk.release();
    assertThat(done(resent).getResult()).isEqualTo(ACCEPTED);
  }

  @Test
  void theCommitIndexThatItReportsIsOnItsDisk() throws IOException {
    followerOfB();
    done(group.b.append(entries(2, 1, 0, "synced")));
    group.disk.hold();
    var unsynced = group.b.append(entries(2, 2, 1, "unsynced"));

    AppendAnswer answer = done(group.b.append(entries(2, 2, 2).setCommitIndex(2)));

    assertThat(unsynced).isNotDone();
    assertThat(answer.getCommitIndex()).isEqualTo(1);
  }

  @Test
  void anAppendWhoseFsyncFailsIsNotAccepted() throws IOException {
    followerOfB();
    group.disk.fail();
    assertThat(group.b.append(entries(2, 1, 0, "x")))
        .failsWithin(PATIENCE)
        .withThrowableThat()
        .withCauseInstanceOf(IOException.class);
  }

  @Test
  void noVoteSlipsInWhileAnAppendIsInHand() throws IOException {
    followerOfB();
    var released = new CompletableFuture<Boolean>();
    CodeInjectionForTesting.put(
        "RaftServerImpl.appendEntries",
        (local, remote, arguments) -> local.toString().equals(group.id()) && released.join());
    // A new term, so that the call leaves the connection's thread.
    var append = group.b.append(entries(3, 1, 0, "x"));
    eventually().until(() -> released.getNumberOfDependents() == 1);

    var vote = group.c.askForVote(4);
    assertStaysPending(vote);
    released.complete(true);

    assertThat(done(append).getResult()).isEqualTo(ACCEPTED);
    assertThat(done(vote).getGranted()).isFalse();
  }

  @Test
  void theVoteOfAReplicaWithNoEntriesIsOneThatRatisCounts() throws IOException {
    group.openFollower();
    VoteAnswer answer = done(group.c.askForVote(2));
    assertThat(answer.getGranted()).isTrue();
    assertThat(answer.getLastTerm()).isPositive();
  }

  @Test
  void anAppendAtTheVeryStartCommitsNothingBeyondItself() throws IOException {
    followerOfB();
    done(group.b.append(entries(2, 1, 0, "kept", "overruled")));

    var first = entries(2, 1, 0, "kept").setTerm(3).setCommitIndex(2);
    assertThat(done(group.c.append(first)).getCommitIndex()).isEqualTo(1);
  }

  @Test
  void smallEntriesAreAppliedThoughNoFurtherCallComes() throws IOException {
    followerOfB();
    done(group.b.append(entries(2, 1, 0, "x")));

    AppendAnswer answer = done(group.b.append(entries(2, 2, 1, "y").setCommitIndex(9)));

    assertThat(answer.getCommitIndex()).isEqualTo(2);
    eventually().untilAsserted(() -> assertThat(group.applied).containsExactly("x", "y"));
  }

  @Test
  void onlyItsLeaderInItsTermExtendsItsLog() throws IOException {
    RatisReplica replica = followerOfB();
    done(group.b.append(entries(2, 1, 0, "x")));

    assertThat(done(group.c.append(entries(2, 2, 1, "rival"))).getResult())
        .isEqualTo(AppendAnswer.Result.STALE_TERM);
    assertThat(grants(group.c, 3, /* lastIndex= */ 1)).isTrue();
    assertThat(done(group.b.append(entries(2, 2, 1, "late"))).getResult())
        .isEqualTo(AppendAnswer.Result.STALE_TERM);
    assertThat(replica.log().lastIndex()).isEqualTo(1);
  }

  @Test
  void aConflictingTailIsSkippedInOneStepAndReplaced() throws IOException {
    followerOfB();
    done(group.b.append(entries(2, 1, 0, "kept", "lost", "lost", "lost").setCommitIndex(1)));

    AppendAnswer refusal = done(group.c.append(entries(3, 3, 4)));
    assertThat(refusal.getResult()).isEqualTo(AppendAnswer.Result.MISMATCH);
    assertThat(refusal.getNextIndex()).isEqualTo(2);

    done(group.c.append(entries(3, 2, 1, "new").setCommitIndex(2)));
    eventually().untilAsserted(() -> assertThat(group.applied).containsExactly("kept", "new"));
  }

  @Test
  void aSnapshotFromALaterTermEndsLoyaltyToEarlierLeaders() throws IOException {
    RatisReplica behind = followerOfB();
    Progress progress = Progress.newBuilder().setTerm(7).setIndex(90).build();
    group.replicas.suspend(0);
    group.store.keyspace(0).write(new RowBatch().put(Keys.of('a'), progress));
    group.replicas.resume(0);

    assertThat(group.replicas.get(0).orElseThrow().appliedIndex()).isEqualTo(90);
    assertThat(behind.isClosed()).isTrue();
    assertThat(done(group.c.append(entries(5, 5, 60))).getResult())
        .isEqualTo(AppendAnswer.Result.STALE_TERM);
  }

  private RatisReplica followerOfB() throws IOException {
    RatisReplica replica = group.openFollower();
    done(group.b.append(entries(2, 1, 0)));
    return replica;
  }

  @Test
  void aConfigurationOutlastsAResentAppendAndComesWithATruncatingOne() throws IOException {
    RatisReplica replica = followerOfB();
    done(group.b.append(entries(2, 1, 0, "x").addEntries(voters(2, "first@1"))));

    done(group.b.append(entries(2, 1, 0, "x")));
    assertThat(replica.membership().getVotersList()).contains("first@1");

    done(group.b.append(entries(3, 2, 1).addEntries(voters(3, "second@1"))));
    assertThat(replica.membership().getVotersList()).contains("second@1").doesNotContain("first@1");
  }

  @Test
  void aStrangerWhoseLogIsAheadGetsTheOneVoteOfATerm() throws IOException {
    RatisReplica replica = followerOfB();
    done(group.b.append(entries(2, 1, 0, "x").addEntries(voters(2, "other@1"))));

    assertThat(grants(group.c, 3, /* lastIndex= */ 1)).isFalse();
    assertThat(grants(group.c, 3, /* lastIndex= */ 9)).isTrue();
    assertThat(replica.log().vote()).isEqualTo(new Vote(3, group.c.id()));
    assertThat(grants(group.b, 3, /* lastIndex= */ 9)).isFalse();

    assertThat(grants(group.b, 4, /* lastIndex= */ 9)).isTrue();
    assertThat(grants(group.c, 4, /* lastIndex= */ 9)).isFalse();
  }

  @Test
  void aLeaderThatLacksACommittedEntryIsRefusedAndNothingIsOverwritten() throws IOException {
    RatisReplica replica = followerOfB();
    done(group.b.append(entries(2, 1, 0, "paid")));
    done(group.b.append(entries(2, 2, 1).setCommitIndex(1)));
    eventually().until(() -> replica.appliedIndex() == 1);

    assertThatThrownBy(() -> done(group.c.append(entries(3, 3, 1, "other"))))
        .hasMessageContaining("only copy");

    assertThat(group.replicas.health().hasDiverged(0)).isTrue();
    assertThat(replica.log().last()).isEqualTo(new LogPosition(2, 1));
  }

  @Test
  void havingForgottenItFollowsNobodyAndThenVotesOnlyForALogThatHasItAll() throws IOException {
    RatisReplica replica = followerOfB();
    Abstentions abstentions = group.replicas.abstentions();
    abstentions.imposeOnAll(Abstention.Cause.ROLLBACK);

    assertThatThrownBy(() -> done(group.b.append(entries(2, 1, 0, "x"))))
        .hasMessageContaining("forgotten");
    assertThat(grants(group.c, 3, /* lastIndex= */ 9)).isFalse();

    done(replica.boundLoss(5, new LogPosition(2, 7), abstentions.generation()));
    assertThat(grants(group.c, 5, /* lastIndex= */ 9)).as("it may have voted in term 5").isFalse();
    assertThat(grants(group.c, 6, /* lastIndex= */ 6)).isFalse();
    assertThat(grants(group.c, 6, /* lastIndex= */ 7)).isTrue();

    done(group.c.append(entries(6, 1, 0, "x")));
    eventually().until(() -> abstentions.of(0).isEmpty());
  }

  private static boolean grants(ScriptedPeer candidate, long term, long lastIndex) {
    var call = VoteCall.newBuilder().setTerm(term).setLastTerm(2).setLastIndex(lastIndex);
    return done(candidate.call(Frame.newBuilder().setVote(call))).getVoteAnswer().getGranted();
  }

  private Entry voters(long term, String third) {
    var membership = Membership.newBuilder().addAllVoters(List.of(group.id(), group.b.id(), third));
    return Entry.newBuilder()
        .setTerm(term)
        .setConfiguration(true)
        .setData(membership.build().toByteString())
        .build();
  }
}
