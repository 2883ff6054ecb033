package dev.lockstep.server.membership;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.ReadyCall;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.transport.PeerTransport;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The calls between nodes that a change of members takes, and this node's answers to them. */
final class MembershipRpc {
  private static final Duration TIMEOUT = Duration.ofSeconds(5);

  private final Cluster cluster;
  private final PeerTransport transport;

  MembershipRpc(Cluster cluster, PeerTransport transport) {
    this.cluster = cluster;
    this.transport = transport;
    transport.handle(Frame.BodyCase.READY, (from, frame) -> answerReady(frame.getReady()));
    transport.handle(
        Frame.BodyCase.PROPOSE,
        (from, frame) ->
            cluster
                .controller()
                .propose(frame.getPropose().toBuilder())
                .thenApply(done -> Frame.newBuilder()));
  }

  private CompletableFuture<Frame.Builder> answerReady(ReadyCall call) throws IOException {
    if (!cluster.isReadyToVote(call.getGroup(), call.getEpoch())) {
      throw new IOException("The replica is not ready");
    }
    return CompletableFuture.completedFuture(Frame.newBuilder());
  }

  /** Blocks. */
  boolean isReady(String member, long group, long epoch) {
    var question = ReadyCall.newBuilder().setGroup(group).setEpoch(epoch);
    return call(member, Frame.newBuilder().setReady(question))
        .handle((answer, failure) -> failure == null)
        .join();
  }

  /** Has the controller commit it to the metadata. */
  CompletableFuture<?> propose(Operation.Builder operation) {
    Routing routing = cluster.routing();
    return routing.withLeader(
        cluster.metadataCache(),
        leader ->
            routing.isSelf(leader)
                ? cluster.controller().propose(operation).thenApply(done -> true)
                : call(leader, Frame.newBuilder().setPropose(operation)).thenApply(done -> true));
  }

  CompletableFuture<Frame> call(String member, Frame.Builder call) {
    return transport.expect(member).call(call).orTimeout(TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
  }
}
