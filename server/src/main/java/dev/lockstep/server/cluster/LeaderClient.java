package dev.lockstep.server.cluster;

import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.ReadIndexCall;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.consensus.Proposer;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.transport.PeerRpc;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.Rejections;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;

/** Calls the leader of a Raft group, whether that is this node or another. */
public record LeaderClient(PeerRpc rpc, Routing routing) {
  /** Longer than a proposal may take. A node that goes down fails its calls sooner. */
  public static final Duration PROPOSAL_TIMEOUT = Duration.ofSeconds(30);

  /** Answers calls with a verdict. The handler runs on the pool, so it may block. */
  public void serve(
      Frame.BodyCase kind, Executor pool, Function<Frame, CompletableFuture<Verdict>> handler) {
    rpc.serve(
        kind,
        call ->
            Futures.attemptOn(pool, () -> handler.apply(call))
                .exceptionallyCompose(LeaderClient::refusalAsVerdict)
                .thenApply(Frame.newBuilder()::setVerdict));
  }

  private static CompletableFuture<Verdict> refusalAsVerdict(Throwable failure) {
    return Futures.cause(failure) instanceof ApiException refusal
        ? CompletableFuture.completedFuture(Rejections.refuse(refusal.detail().toBuilder()))
        : CompletableFuture.failedFuture(failure);
  }

  /** Waits out an election. Fails with an {@link ApiException} if the verdict is a refusal. */
  public CompletableFuture<Verdict> call(RaftGroup group, Frame.Builder call, Duration timeout) {
    return routing.withLeader(group, leader -> call(leader, call, timeout));
  }

  /** One attempt, for a caller that has already chosen the leader. */
  public CompletableFuture<Verdict> call(String leader, Frame.Builder call, Duration timeout) {
    return rpc.call(leader, call, timeout)
        .exceptionallyCompose(
            failure -> CompletableFuture.failedFuture(translate(leader, Futures.cause(failure))))
        .thenApply(answer -> new Proposer.Decision(answer.getVerdict(), 0).accepted().verdict());
  }

  private static Throwable translate(String leader, Throwable cause) {
    if (!(cause instanceof IOException || cause instanceof TimeoutException)) {
      return cause;
    }
    String why = Objects.requireNonNullElse(cause.getMessage(), "the call timed out");
    return new ApiException(
            Reason.REASON_NODE_UNAVAILABLE,
            "Node %s did not answer (%s).".formatted(MemberIds.nameOf(leader), why))
        .withOutcome(Outcome.OUTCOME_UNKNOWN);
  }

  /**
   * How far a replica must have applied to serve a linearizable read. Unlike other calls it changes
   * nothing, so it is retried if the leader does not answer.
   */
  public CompletableFuture<Long> readIndex(RaftGroup group) {
    return routing.withLeader(
        group,
        leader ->
            routing.isSelf(leader)
                ? routing.leading(group).leadership().readIndex()
                : readIndexAt(rpc, leader, group.id(), routing.electionWait())
                    .exceptionallyCompose(
                        failure -> CompletableFuture.failedFuture(routing.noLeader(group))));
  }

  /** Asks another node, which answers only once a quorum has confirmed that it leads. */
  public static CompletableFuture<Long> readIndexAt(
      PeerRpc rpc, String leader, long group, Duration timeout) {
    var call = Frame.newBuilder().setReadIndex(ReadIndexCall.newBuilder().setGroup(group));
    return rpc.call(leader, call, timeout)
        .thenApply(answer -> answer.getReadIndexAnswer().getIndex());
  }
}
