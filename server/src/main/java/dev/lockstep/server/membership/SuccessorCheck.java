package dev.lockstep.server.membership;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.ReadyCall;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.transport.PeerRpc;
import dev.lockstep.statemachine.store.StateClosedException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Asks a follower whether it could serve as soon as it led. To be in sync it need only have stored
 * the log: it may be damaged or have minutes of it to apply, and its node may be opening replicas.
 */
final class SuccessorCheck {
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
