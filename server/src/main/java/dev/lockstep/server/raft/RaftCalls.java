package dev.lockstep.server.raft;

import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.ReadIndexAnswer;
import dev.lockstep.server.peer.Connection;
import dev.lockstep.server.peer.PeerLink;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Takes the peer link's calls to the replicas that they are for. */
final class RaftCalls {
  private final Replicas replicas;
  private final RaftHost host;
  private final Consumer<Replica> whenBehind;

  RaftCalls(Replicas replicas, RaftHost host, Consumer<Replica> whenBehind) {
    this.replicas = replicas;
    this.host = host;
    this.whenBehind = whenBehind;
  }

  void register() {
    PeerLink link = host.link();
    link.handle(Frame.BodyCase.APPEND, this::append);
    link.handle(Frame.BodyCase.VOTE, this::vote);
    link.handle(Frame.BodyCase.TAKE_OVER, this::takeOver);
    link.handle(Frame.BodyCase.READ_INDEX, (from, frame) -> readIndex(frame));
  }

  private CompletableFuture<Frame.Builder> append(Connection from, Frame frame) throws IOException {
    AppendCall call = frame.getAppend();
    Replica replica = replica(call.getGroup());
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

  private CompletableFuture<Frame.Builder> readIndex(Frame frame) throws IOException {
    return replica(frame.getReadIndex().getGroup())
        .leadership()
        .readIndex()
        .thenApply(
            index ->
                Frame.newBuilder()
                    .setReadIndexAnswer(ReadIndexAnswer.newBuilder().setIndex(index)));
  }

  private Replica replica(long group) throws IOException {
    return replicas
        .get(group)
        .filter(replica -> !replica.isClosed())
        .orElseThrow(() -> new IOException("Group " + group + " is not open here"));
  }
}
