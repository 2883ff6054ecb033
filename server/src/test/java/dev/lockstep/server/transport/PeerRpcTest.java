package dev.lockstep.server.transport;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.ReadyCall;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class PeerRpcTest {
  private final Frame.Builder call = Frame.newBuilder().setReady(ReadyCall.getDefaultInstance());
  private final CompletableFuture<Frame.Builder> answerOfC = new CompletableFuture<>();
  private List<PeerTransport> transports;
  private PeerRpc rpc;

  /** Node a answers, b fails, and c waits for the test. */
  @BeforeEach
  void start() throws IOException {
    transports = Links.cluster(PATIENCE, "a", "b", "c");
    serve(0, CompletableFuture.completedFuture(Frame.newBuilder()));
    serve(1, CompletableFuture.failedFuture(new IOException("not now")));
    serve(2, answerOfC);
    Links.join(transports);
    rpc = transports.get(0).rpc();
  }

  @AfterEach
  void stop() throws IOException {
    for (PeerTransport transport : transports) {
      transport.close();
    }
  }

  @Test
  void askingEveryNodeIncludesThisOneAndWaitsForTheSlowestButLeavesOutFailures() {
    var answered = rpc.askAll(call, PATIENCE, Frame::getBodyCase).successful();
    assertThat(answered).isNotDone();

    answerOfC.complete(Frame.newBuilder());

    assertThat(answered.join()).containsOnlyKeys("a@1", "c@1");
  }

  @Test
  void aCallerThatNeedsEveryAnswerLearnsOfAFailureWithoutWaitingForTheRest() {
    Answers<String, Frame.BodyCase> answers = rpc.askAll(call, PATIENCE, Frame::getBodyCase);

    assertThat(answers.all())
        .failsWithin(PATIENCE)
        .withThrowableThat()
        .withMessageContaining("not now");
    assertThat(answers.pending()).containsExactly("c@1");
  }

  @Test
  void aCallFailsIfItsNodeIsSilentOrUnknown() {
    assertThat(rpc.call("c@1", call, Duration.ofMillis(10)))
        .failsWithin(PATIENCE)
        .withThrowableThat()
        .withCauseInstanceOf(TimeoutException.class);
    assertThat(rpc.call("d@1", call, PATIENCE))
        .failsWithin(PATIENCE)
        .withThrowableThat()
        .withMessageContaining("d is down");
  }

  private void serve(int node, CompletableFuture<Frame.Builder> answer) {
    transports.get(node).rpc().serve(Frame.BodyCase.READY, ready -> answer);
  }
}
