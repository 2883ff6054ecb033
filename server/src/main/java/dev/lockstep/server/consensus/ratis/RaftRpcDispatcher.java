package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.ReadIndexAnswer;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.transport.Connection;
import dev.lockstep.server.transport.PeerTransport;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Takes the peer transport's calls to the replicas that they are for. */
record RaftRpcDispatcher(RatisEngine engine, Consumer<Replica> whenBehind) {

  void register(PeerTransport transport) {
    transport.handle(Frame.BodyCase.APPEND, this::append);
    transport.handle(Frame.BodyCase.VOTE, this::vote);
    transport.handle(Frame.BodyCase.TAKE_OVER, this::takeOver);
    transport.handle(Frame.BodyCase.REQUEST_HEARTBEAT, this::requestHeartbeat);
    transport.handle(Frame.BodyCase.READ_INDEX, (from, frame) -> readIndex(frame));
  }

  private CompletableFuture<Frame.Builder> append(Connection from, Frame frame) throws IOException {
    AppendCall call = frame.getAppend();
    RatisReplica replica = replica(call.getGroup());
    long neededIndex = call.getLogStartsHere() ? call.getPreviousIndex() : 0;
    return replica
        .inbox()
        .append(from.member(), call)
        .thenApply(
            answer -> {
              if (answer.getResult() == AppendAnswer.Result.MISMATCH
                  && answer.getCommitIndex() < neededIndex) {
                whenBehind.accept(replica);
              }
              return Frame.newBuilder().setAppendAnswer(answer);
            });
  }

  private CompletableFuture<Frame.Builder> vote(Connection from, Frame frame) throws IOException {
    return replica(frame.getVote().getGroup())
        .inbox()
        .vote(from.member(), frame.getVote())
        .thenApply(Frame.newBuilder()::setVoteAnswer);
  }

  private CompletableFuture<Frame.Builder> takeOver(Connection from, Frame frame)
      throws IOException {
    return replica(frame.getTakeOver().getGroup())
        .inbox()
        .takeOver(from.member(), frame.getTakeOver());
  }

  private CompletableFuture<Frame.Builder> requestHeartbeat(Connection from, Frame frame)
      throws IOException {
    replica(frame.getRequestHeartbeat()).leadership().sendHeartbeatTo(from.member());
    return CompletableFuture.completedFuture(Frame.newBuilder());
  }

  private CompletableFuture<Frame.Builder> readIndex(Frame frame) throws IOException {
    return replica(frame.getReadIndex().getGroup())
        .leadership()
        .readIndex()
        .thenApply(
            index ->
                Frame.newBuilder()
                    .setReadIndexAnswer(ReadIndexAnswer.newBuilder().setIndex(index)));
  }

  private RatisReplica replica(long group) throws IOException {
    return engine
        .get(group)
        .filter(replica -> !replica.isClosed())
        .orElseThrow(() -> new IOException("Group " + group + " is not open here"));
  }
}
