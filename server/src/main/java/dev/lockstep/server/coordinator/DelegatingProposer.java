package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.peer.DelegateCall;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.cluster.LeaderClient;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Proposer;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.wire.ApiException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Commits operations in partitions that any node may lead. */
final class DelegatingProposer {
  private final LeaderClient leaderClient;
  private final Replicas replicas;

  DelegatingProposer(LeaderClient leaderClient, Replicas replicas, Executor pool) {
    this.leaderClient = leaderClient;
    this.replicas = replicas;
    leaderClient.serve(Frame.BodyCase.DELEGATE, pool, call -> proposeHere(call.getDelegate()));
  }

  /** Fails with an {@link ApiException} if the operation is refused. */
  CompletableFuture<Verdict> commit(Partition partition, Operation.Builder operation) {
    var call = DelegateCall.newBuilder().setGroup(partition.id()).setOperation(operation);
    return leaderClient.call(
        partition, Frame.newBuilder().setDelegate(call), LeaderClient.PROPOSAL_TIMEOUT);
  }

  private CompletableFuture<Verdict> proposeHere(DelegateCall call) {
    return replicas
        .get(call.getGroup())
        .filter(replica -> !replica.isClosed() && replicas.health().of(call.getGroup()).isEmpty())
        .orElseThrow(() -> new ApiException(Reason.REASON_NO_LEADER, "The replica is not serving."))
        .proposer()
        .propose(call.getOperation().toBuilder())
        .thenApply(Proposer.Decision::verdict);
  }
}
