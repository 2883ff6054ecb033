package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.VoteCall;
import dev.lockstep.server.storage.journal.Vote;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.impl.DivisionHost;
import org.apache.ratis.server.protocol.TermIndex;

/** Gives one replica's division the node's pools, and carries its requests for votes. */
record ReplicaHost(RatisReplica replica, ReplicaContext context) implements DivisionHost {
  /** A voter that is down fails the call sooner. One that is busy should not cost a term. */
  private static final int FAILURE_TIMEOUTS_PER_VOTE = 3;

  @Override
  public CompletableFuture<Vote> requestVote(
      RaftPeerId voter, long term, TermIndex lastEntry, boolean preVote) {
    if (!replica.guard().mayLead()) {
      return CompletableFuture.failedFuture(
          new IOException("The candidate has since found that it may have forgotten entries"));
    }
    var call =
        VoteCall.newBuilder()
            .setGroup(replica.group())
            .setTerm(term)
            .setPreVote(preVote)
            .setLastTerm(lastEntry.getTerm())
            .setLastIndex(lastEntry.getIndex());
    return context
        .transport()
        .rpc()
        .call(
            voter.toString(),
            Frame.newBuilder().setVote(call),
            context.tuning().failureTimeout().multipliedBy(FAILURE_TIMEOUTS_PER_VOTE))
        .thenApply(Frame::getVoteAnswer)
        .thenApply(answer -> new Vote(answer.getGranted(), answer.getTerm()));
  }

  @Override
  public boolean applyIfCommand(long index) {
    return replica.stateMachine().applyIfCommand(index);
  }

  @Override
  public Executor blockingPool() {
    return context.pool();
  }

  @Override
  public Executor applyPool() {
    return context.applyPool();
  }

  @Override
  public Executor stepDownPool() {
    return context.stepDownPool();
  }

  @Override
  public void roleChanged() {
    replica.reviewNow();
    replica.proposer().roleChanged();
  }
}
