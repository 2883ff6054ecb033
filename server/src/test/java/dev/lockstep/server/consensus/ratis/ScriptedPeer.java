package dev.lockstep.server.consensus.ratis;

import static dev.lockstep.internal.peer.AppendAnswer.Result.ACCEPTED;
import static dev.lockstep.server.PlainCalls.values;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.VoteAnswer;
import dev.lockstep.internal.peer.VoteCall;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.statemachine.replica.ReplicaState;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;

/** A member that speaks the peer protocol, but says only what a test tells it to. */
final class ScriptedPeer {
  /** An append that waits for the test to answer it. */
  record Held(AppendCall call, CompletableFuture<Frame.Builder> answer) {}

  final PeerTransport transport;
  final List<Held> held = new CopyOnWriteArrayList<>();
  volatile Predicate<AppendCall> holds = call -> false;
  volatile CompletableFuture<Boolean> votes = CompletableFuture.completedFuture(true);
  private final String replica;

  ScriptedPeer(PeerTransport transport, String replica) {
    this.transport = transport;
    this.replica = replica;
    transport.handle(Frame.BodyCase.APPEND, (from, frame) -> answer(frame.getAppend()));
    transport.handle(Frame.BodyCase.VOTE, (from, frame) -> votes.thenApply(ScriptedPeer::ballot));
  }

  String id() {
    return MemberIds.of(transport.self());
  }

  private CompletableFuture<Frame.Builder> answer(AppendCall call) {
    var answer = new CompletableFuture<Frame.Builder>();
    if (holds.test(call)) {
      held.add(new Held(call, answer));
    } else {
      answer.complete(
          Frame.newBuilder()
              .setAppendAnswer(
                  AppendAnswer.newBuilder().setResult(ACCEPTED).setTerm(call.getTerm())));
    }
    return answer;
  }

  private static Frame.Builder ballot(boolean granted) {
    return Frame.newBuilder()
        .setVoteAnswer(VoteAnswer.newBuilder().setGranted(granted).setLastTerm(1));
  }

  CompletableFuture<Frame> call(Frame.Builder call) {
    return transport.peer(replica).orElseThrow().call(call);
  }

  CompletableFuture<AppendAnswer> append(AppendCall.Builder call) {
    return call(Frame.newBuilder().setAppend(call)).thenApply(Frame::getAppendAnswer);
  }

  /** Asks for a vote with a log that has no entries. */
  CompletableFuture<VoteAnswer> askForVote(long term) {
    var call = VoteCall.newBuilder().setTerm(term).setLastTerm(ReplicaState.ORIGIN.getTerm());
    return call(Frame.newBuilder().setVote(call)).thenApply(Frame::getVoteAnswer);
  }

  /** A leader's call for group 0, with one entry of its term for each value. */
  static AppendCall.Builder entries(
      long term, long previousTerm, long previousIndex, String... values) {
    var call =
        AppendCall.newBuilder()
            .setTerm(term)
            .setPreviousTerm(previousTerm)
            .setPreviousIndex(previousIndex);
    for (String value : values) {
      ByteString payload = ByteString.copyFromUtf8(value);
      Command command =
          Command.newBuilder()
              .addOperations(Operation.newBuilder().setPayloadBytes(payload.size()))
              .build();
      call.addEntries(
          Entry.newBuilder().setTerm(term).setData(Commands.encode(command, List.of(payload))));
    }
    return call;
  }
}
