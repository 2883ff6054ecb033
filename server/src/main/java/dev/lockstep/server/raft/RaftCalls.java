package dev.lockstep.server.raft;

import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.ReadIndexAnswer;
import dev.lockstep.internal.peer.SnapshotChunk;
import dev.lockstep.server.flow.Futures;
import dev.lockstep.server.peer.Connection;
import dev.lockstep.server.peer.PeerLink;
import dev.lockstep.statemachine.replica.SnapshotReader;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Takes the peer link's calls to the replicas that they are for. */
final class RaftCalls {
  private static final int SNAPSHOT_CHUNK_BYTES = 1 << 20;

  private final Replicas replicas;
  private final CatchUp catchUp;
  private final RaftHost host;

  /** A transfer lasts as long as its connection, which the link closes if it falls silent. */
  private final Map<Connection, SnapshotReader> transfers = new ConcurrentHashMap<>();

  RaftCalls(Replicas replicas, CatchUp catchUp, RaftHost host) {
    this.replicas = replicas;
    this.catchUp = catchUp;
    this.host = host;
  }

  void register() {
    PeerLink link = host.link();
    link.handle(Frame.BodyCase.APPEND, this::append);
    link.handle(Frame.BodyCase.VOTE, this::vote);
    link.handle(Frame.BodyCase.TAKE_OVER, this::takeOver);
    link.handle(Frame.BodyCase.READ_INDEX, (from, frame) -> readIndex(frame));
    link.handle(Frame.BodyCase.SNAPSHOT, this::snapshot);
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
                catchUp.begin(replica, from.member());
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

  private CompletableFuture<Frame.Builder> snapshot(Connection from, Frame frame)
      throws IOException {
    Replica replica = replica(frame.getSnapshot().getGroup());
    return CompletableFuture.supplyAsync(
        () ->
            Frame.newBuilder()
                .setSnapshotChunk(
                    SnapshotChunk.newBuilder()
                        .addAllRows(transferTo(from, replica).next(SNAPSHOT_CHUNK_BYTES))),
        host.pool());
  }

  private SnapshotReader transferTo(Connection to, Replica replica) {
    SnapshotReader running = transfers.get(to);
    if (running != null) {
      return running;
    }
    SnapshotReader reader = replica.state().readSnapshot(host.journal().entries());
    transfers.put(to, reader);
    Futures.onDone(
        to.closed(),
        (reason, failure) -> {
          transfers.remove(to);
          reader.close();
        });
    return reader;
  }

  private Replica replica(long group) throws IOException {
    return replicas
        .get(group)
        .filter(replica -> !replica.isClosed())
        .orElseThrow(() -> new IOException("Group " + group + " is not open here"));
  }
}
