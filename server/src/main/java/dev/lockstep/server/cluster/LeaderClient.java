package dev.lockstep.server.cluster;

import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.Rejections;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** Calls that a group's leader answers with a verdict, whether it is this node or another. */
public final class LeaderClient {
  private final PeerTransport transport;
  private final Routing routing;
  private final Executor pool;
  private final Duration timeout;
  private final Function<Frame, CompletableFuture<Verdict>> handler;

  /**
   * @param handler runs on the pool, because it may wait and the caller may be a connection
   */
  public LeaderClient(
      PeerTransport transport,
      Routing routing,
      Executor pool,
      Duration timeout,
      Function<Frame, CompletableFuture<Verdict>> handler) {
    this.transport = transport;
    this.routing = routing;
    this.pool = pool;
    this.timeout = timeout;
    this.handler = handler;
  }

  /** Answers other nodes' calls of this kind from here on. */
  public void serve(Frame.BodyCase kind) {
    transport.handle(kind, (from, call) -> answer(call).thenApply(Frame.newBuilder()::setVerdict));
  }

  /** Fails with an {@link ApiException} if the verdict is a refusal. */
  public CompletableFuture<Verdict> atLeader(RaftGroup group, Frame call) {
    return routing.withLeader(
        group,
        leader ->
            (routing.isSelf(leader) ? answer(call) : ask(leader, call))
                .thenApply(verdict -> new Decision(verdict, 0).accepted().verdict()));
  }

  private CompletableFuture<Verdict> ask(String member, Frame call) {
    return transport
        .expect(member)
        .call(call.toBuilder())
        .orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
        .handle(
            (answer, failure) ->
                failure == null
                    ? answer.getVerdict()
                    : Rejections.refuse(
                        ApiException.describe(
                                Reason.REASON_NODE_UNAVAILABLE,
                                "Node " + MemberIds.nameOf(member) + " did not answer.")
                            .setOutcome(Outcome.OUTCOME_UNKNOWN)));
  }

  private CompletableFuture<Verdict> answer(Frame call) {
    return Futures.attemptOn(pool, () -> handler.apply(call))
        .exceptionallyCompose(
            failure ->
                Futures.cause(failure) instanceof ApiException refusal
                    ? CompletableFuture.completedFuture(
                        Rejections.refuse(refusal.detail().toBuilder()))
                    : CompletableFuture.failedFuture(failure));
  }
}
