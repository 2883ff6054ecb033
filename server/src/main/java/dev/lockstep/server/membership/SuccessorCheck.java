package dev.lockstep.server.membership;

import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_REPLICAS;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.ReadyCall;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.transport.PeerRpc;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Asks a follower whether it could serve as soon as it led. To be in sync it need only have stored
 * the log: it may be damaged or have minutes of it to apply, and its node may be opening replicas.
 */
public final class SuccessorCheck {
  /** Under steady writes a follower is always a little behind. */
  private static final Duration APPLY_WAIT = Duration.ofSeconds(1);

  private static final Duration TIMEOUT = Duration.ofSeconds(5);

  private final Cluster cluster;
  private final Replicas replicas;
  private final PeerRpc rpc;
  private volatile boolean serving;

  SuccessorCheck(Cluster cluster, Replicas replicas, PeerRpc rpc) {
    this.cluster = cluster;
    this.replicas = replicas;
    this.rpc = rpc;
  }

  void markServing() {
    serving = true;
  }

  /** Fails unless the member could. A node of release 0.1.0 checks only for damage. */
  CompletableFuture<?> ask(String member, Replica leader) {
    var call =
        ReadyCall.newBuilder().setGroup(leader.group()).setLeaderApplied(leader.appliedIndex());
    return rpc.call(member, Frame.newBuilder().setReady(call), TIMEOUT);
  }

  /** The first of the members, in their order, that could. */
  CompletableFuture<Optional<String>> firstReady(List<String> members, Replica leader) {
    CompletableFuture<Optional<String>> first = CompletableFuture.completedFuture(Optional.empty());
    for (String member : members) {
      CompletableFuture<Optional<String>> own =
          ask(member, leader)
              .handle((ready, failure) -> Optional.of(member).filter(any -> failure == null));
      first =
          first.thenCompose(
              found -> found.isPresent() ? CompletableFuture.completedFuture(found) : own);
    }
    return first;
  }

  /**
   * Before a transfer that an operator has asked for. It fails retriably unless the member could,
   * but leaves it to the transfer to refuse a node that is down.
   */
  public CompletableFuture<Void> require(String member, Replica leader) {
    if (member.equals(leader.member()) || !cluster.routing().isUp(member)) {
      return CompletableFuture.completedFuture(null);
    }
    return firstReady(List.of(member), leader)
        .thenAccept(
            ready -> {
              if (ready.isEmpty()) {
                throw new ApiException(
                    REASON_NOT_ENOUGH_REPLICAS,
                    "Node %s is not ready to lead %s: it is starting, or its replica is damaged or has yet to apply its log."
                        .formatted(MemberIds.nameOf(member), leader.spec().name()));
              }
            });
  }

  /** Answers {@link #ask} for this node. */
  CompletableFuture<Frame.Builder> answer(ReadyCall call) throws IOException {
    if (!serving || !cluster.isReadyToVote(call.getGroup(), call.getEpoch())) {
      throw new IOException("The replica is not ready to lead");
    }
    return replicas
        .get(call.getGroup())
        .orElseThrow(StateClosedException::new)
        .awaitApplied(call.getLeaderApplied(), APPLY_WAIT)
        .thenCompose(
            applied ->
                applied
                    ? CompletableFuture.completedFuture(Frame.newBuilder())
                    : CompletableFuture.failedFuture(
                        new IOException("The replica has yet to apply its log")));
  }
}
