package dev.lockstep.server.consensus.ratis;

import static dev.lockstep.server.consensus.ratis.ScriptedGroup.assertStaysPending;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.done;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Claims;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.VoteAnswer;
import dev.lockstep.internal.peer.VoteCall;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.ReplicaWatch;
import dev.lockstep.server.storage.journal.Vote;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An idle group has no timer, so each of these must wake it. The sweep is off. */
class IdleGroupTest extends OnScriptedGroup {
  private final AtomicLong termOfB = new AtomicLong();

  @Test
  void aReopenedFollowerAsksItsLeaderForAHeartbeat() throws IOException {
    var asked = new CompletableFuture<Long>();
    group.b.transport.handle(
        Frame.BodyCase.REQUEST_HEARTBEAT,
        (from, frame) -> {
          asked.complete(frame.getRequestHeartbeat());
          return CompletableFuture.completedFuture(Frame.newBuilder());
        });
    done(group.b.call(Frame.newBuilder().setClaims(Claims.newBuilder().putTerms(7, 2))));

    group.open(7);

    assertThat(done(asked)).isEqualTo(7);
  }

  @Test
  void aLeaderFallsSilentAndSendsAHeartbeatWhenAsked() throws IOException {
    idleLeader();
    var told = new CompletableFuture<Long>();
    group.b.transport.handle(
        Frame.BodyCase.APPEND,
        (from, frame) -> {
          told.complete(frame.getAppend().getCommitIndex());
          return answer(frame.getAppend(), 0);
        });
    assertStaysPending(told);

    done(group.b.call(Frame.newBuilder().setRequestHeartbeat(0)));

    assertThat(done(told)).isEqualTo(1);
  }

  @Test
  void aRequestForAHeartbeatOutlastsACallInFlight() throws IOException {
    idleLeader();
    var calls = new AtomicLong();
    var firstAnswer = new CompletableFuture<Void>();
    group.b.transport.handle(
        Frame.BodyCase.APPEND,
        (from, frame) -> {
          calls.incrementAndGet();
          return firstAnswer.thenCompose(released -> answer(frame.getAppend(), 0));
        });
    done(group.b.call(Frame.newBuilder().setRequestHeartbeat(0)));
    eventually().until(() -> calls.get() == 1);

    done(group.b.call(Frame.newBuilder().setRequestHeartbeat(0)));
    firstAnswer.complete(null);

    eventually().until(() -> calls.get() == 2);
  }

  @Test
  void aLeaderLearnsOfALaterTermFromTheCandidateThatItRefuses() throws IOException {
    RatisReplica leader = idleLeader();
    termOfB.set(9);

    var call = VoteCall.newBuilder().setPreVote(true).setTerm(9).setLastTerm(1);
    assertThat(done(group.b.call(Frame.newBuilder().setVote(call))).getVoteAnswer().getGranted())
        .isFalse();

    eventually().until(() -> leader.term() >= 9);
  }

  @Test
  void aLeaderStepsDownWhenTheDiskHangsUnderAnotherGroup(@TempDir Path other) throws IOException {
    group.close();
    group = new ScriptedGroup(other, Duration.ofMillis(500));
    RatisReplica leader = idleLeader();

    group.disk.hold();
    var unused = group.journal.log(1).saveVote(new Vote(5, ""));

    eventually()
        .until(() -> leader.leadership().term() == 0 && group.replicas.leaders().of(0).isEmpty());
  }

  @Test
  void aFollowerCampaignsWhenItsLeadersClaimIsWithdrawn() throws IOException {
    RatisReplica replica = group.openFollower();
    assertStaysPending(replica.changed().await(() -> replica.term() > 0, Duration.ofMinutes(5)));

    done(group.b.call(Frame.newBuilder().setClaims(Claims.newBuilder().putTerms(0, 0))));

    eventually().until(replica.leadership()::isReady);
  }

  @Test
  void aFloodOfElectionsWaitsItsTurnAndCostsEachGroupOneTerm() throws IOException {
    var votes = new CompletableFuture<VoteAnswer>();
    Set<Long> asking = ConcurrentHashMap.newKeySet();
    var tooMany = new CompletableFuture<Void>();
    for (ScriptedPeer peer : List.of(group.b, group.c)) {
      peer.transport.handle(
          Frame.BodyCase.VOTE,
          (from, frame) -> {
            asking.add(frame.getVote().getGroup());
            if (asking.size() > ReviewScheduler.MAX_ELECTIONS) {
              tooMany.complete(null);
            }
            return votes.thenApply(Frame.newBuilder()::setVoteAnswer);
          });
    }
    var replicas = new ArrayList<RatisReplica>();
    for (int id = 1; id <= 3 * ReviewScheduler.MAX_ELECTIONS; id++) {
      replicas.add(group.open(id));
    }
    eventually().until(() -> asking.size() >= ReviewScheduler.MAX_ELECTIONS);
    assertStaysPending(tooMany);

    votes.complete(VoteAnswer.newBuilder().setGranted(true).setLastTerm(1).build());

    eventually().until(() -> replicas.stream().allMatch(replica -> replica.leadership().isReady()));
    assertThat(replicas).extracting(RatisReplica::term).containsOnly(1L);
  }

  @Test
  void manyWakeUpsMakeOneVisitWhichNoOtherReplicasFailurePrevents() throws IOException {
    List<RatisReplica> replicas = List.of(group.open(1), group.open(2));
    ReplicaWatch watch = group.replicas.watch();
    for (int i = 0; i < 1000; i++) {
      watch.addAll();
    }

    var visited = new ArrayList<Replica>();
    assertThatIllegalStateException()
        .isThrownBy(
            () ->
                watch.visit(
                    replica -> {
                      visited.add(replica);
                      throw new IllegalStateException();
                    }));

    assertThat(visited).containsExactlyInAnyOrderElementsOf(replicas);
  }

  private RatisReplica idleLeader() throws IOException {
    group.b.transport.handle(
        Frame.BodyCase.APPEND, (from, frame) -> answer(frame.getAppend(), termOfB.get()));
    group.c.transport.handle(Frame.BodyCase.APPEND, (from, frame) -> answer(frame.getAppend(), 0));
    RatisReplica leader = group.openLeader();
    eventually().until(() -> leader.review(System.nanoTime()).equals(NextReview.IDLE));
    return leader;
  }

  private static CompletableFuture<Frame.Builder> answer(AppendCall call, long ownTerm) {
    var answer =
        AppendAnswer.newBuilder()
            .setResult(
                ownTerm > call.getTerm()
                    ? AppendAnswer.Result.STALE_TERM
                    : AppendAnswer.Result.ACCEPTED)
            .setTerm(Math.max(ownTerm, call.getTerm()))
            .setCommitIndex(call.getCommitIndex());
    return CompletableFuture.completedFuture(Frame.newBuilder().setAppendAnswer(answer));
  }
}
