package dev.lockstep.server.membership;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.ReadyCall;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.peer.PeerLink;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The calls between nodes that a change of members takes, and this node's answers to them. */
final class Errands {
  private static final Duration TIMEOUT = Duration.ofSeconds(5);

  private final Cluster cluster;
  private final PeerLink link;

  Errands(Cluster cluster, PeerLink link) {
    this.cluster = cluster;
    this.link = link;
    link.handle(Frame.BodyCase.READY, (from, frame) -> answerReady(frame.getReady()));
    link.handle(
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
        cluster.catalog(),
        leader ->
            routing.isSelf(leader)
                ? cluster.controller().propose(operation).thenApply(done -> true)
                : call(leader, Frame.newBuilder().setPropose(operation)).thenApply(done -> true));
  }

  CompletableFuture<Frame> call(String member, Frame.Builder call) {
    return link.expect(member).call(call).orTimeout(TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
  }
}
