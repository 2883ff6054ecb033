package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.peer.VoteAnswer;
import dev.lockstep.internal.peer.VoteCall;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.LogPosition;
import java.io.IOException;
import org.apache.ratis.proto.RaftProtos.RequestVoteReplyProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteRequestProto;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.impl.RatisInternals;
import org.apache.ratis.server.protocol.TermIndex;

/** Answers candidates, whose calls {@link RaftInbox} hands it one at a time. */
record VoteReceiver(
    RatisReplica replica, RatisInternals ratis, GroupLog log, ElectionTimer electionTimer) {
  VoteAnswer receive(String candidate, VoteCall call) throws IOException {
    if (!replica.guard().mayVoteFor(new LogPosition(call.getLastTerm(), call.getLastIndex()))) {
      return VoteAnswer.newBuilder().setTerm(ratis.division().getInfo().getCurrentTerm()).build();
    }
    // One node that cannot hear the leader must not depose it for those that can.
    if (call.getPreVote() && replica.hasLeaderOtherThan(candidate)) {
      // The candidate may be in a later term, which only its answer to a heartbeat can show.
      replica.leadership().sendHeartbeatTo(candidate);
      return VoteAnswer.newBuilder().setTerm(ratis.division().getInfo().getCurrentTerm()).build();
    }
    VoteAnswer answer =
        replica.voters().current().contains(candidate)
            ? answerVoter(candidate, call)
            : answerNonVoter(candidate, call);
    if (answer.getGranted()) {
      electionTimer.yieldToAnother();
    } else if (call.getPreVote()) {
      electionTimer.campaignEarly();
      replica.reviewNow();
    }
    replica.reviewSoon();
    return answer;
  }

  /**
   * The candidate may have joined while this replica was away. Ratis would refuse it, and a
   * majority made of the two would then never have a leader.
   */
  private VoteAnswer answerNonVoter(String candidate, VoteCall call) throws IOException {
    boolean granted =
        ratis.voteIfAhead(
            RaftPeerId.valueOf(candidate),
            call.getTerm(),
            TermIndex.valueOf(call.getLastTerm(), call.getLastIndex()),
            call.getPreVote());
    LogPosition last = log.last();
    return VoteAnswer.newBuilder()
        .setGranted(granted)
        .setTerm(ratis.division().getInfo().getCurrentTerm())
        .setLastTerm(last.term())
        .setLastIndex(last.index())
        .build();
  }

  private VoteAnswer answerVoter(String candidate, VoteCall call) throws IOException {
    RequestVoteReplyProto reply =
        ratis
            .electionProtocol()
            .requestVote(
                RequestVoteRequestProto.newBuilder()
                    .setServerRequest(RatisMessages.route(candidate, ratis.division()))
                    .setCandidateTerm(call.getTerm())
                    .setPreVote(call.getPreVote())
                    .setCandidateLastEntry(
                        RatisMessages.termIndex(call.getLastTerm(), call.getLastIndex()))
                    .build());
    return VoteAnswer.newBuilder()
        .setGranted(reply.getServerReply().getSuccess())
        .setTerm(reply.getTerm())
        .setLastTerm(reply.getLastEntry().getTerm())
        .setLastIndex(reply.getLastEntry().getIndex())
        .build();
  }
}
