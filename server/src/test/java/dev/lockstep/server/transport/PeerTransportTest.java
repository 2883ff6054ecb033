package dev.lockstep.server.transport;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.net.HostAndPort;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.peer.ReadIndexCall;
import dev.lockstep.internal.peer.VoteCall;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.Member;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class PeerTransportTest {
  private final List<PeerTransport> transports = new ArrayList<>();
  private PeerTransport a;
  private PeerTransport b;
  private HostAndPort addressOfB;
  private Founding founding;

  @BeforeEach
  void start() throws IOException {
    transports.addAll(Links.cluster(PATIENCE, "a", "b"));
    Links.join(transports);
    a = transports.get(0);
    b = transports.get(1);
    b.handle(
        Frame.BodyCase.READ_INDEX,
        (from, call) -> CompletableFuture.completedFuture(Frame.newBuilder()));
    addressOfB = HostAndPort.fromString(b.self().getPeerAddress());
    founding = a.probe(addressOfB).getFounding();
  }

  @AfterEach
  void stop() throws IOException {
    for (PeerTransport transport : transports) {
      transport.close();
    }
  }

  @Test
  void aCallMeantForAnotherIncarnationIsRefused() {
    assertThatThrownBy(() -> a.connect(addressOfB, "b@0", Hello.Purpose.RAFT))
        .hasMessageContaining("it is b@1");
    assertBServes();
  }

  @Test
  void aCallerFromAnotherClusterIsRefused() throws IOException {
    PeerTransport stranger =
        another(Links.member("a", "1"), founding.toBuilder().setClusterId("theirs").build());
    assertThatThrownBy(() -> stranger.connect(addressOfB, "b@1", Hello.Purpose.RAFT))
        .hasMessageContaining("another cluster");
    assertBServes();
  }

  @Test
  void aCallerThatWasRemovedIsRefusedAndToldSo() throws IOException {
    b.noteMembers(List.of(), Set.of("a@2"));
    PeerTransport removed = another(Links.member("a", "2"), founding);
    assertThatThrownBy(() -> removed.connect(addressOfB, "b@1", Hello.Purpose.RAFT))
        .hasMessageContaining("no member");
    assertThat(removed.expelled()).isDone();
    assertBServes();
  }

  @Test
  void aCallerOfAnotherProtocolIsRefusedWithBothVersions() throws IOException {
    try (FramedSocket socket =
        new TlsHandshaker(Optional.empty()).dialled(Network.REAL.connect(addressOfB, PATIENCE))) {
      socket.sendHello(
          Hello.newBuilder()
              .setProtocolVersion(99)
              .setSender(a.self())
              .setFounding(founding)
              .build());

      assertThat(socket.receiveHello(PATIENCE).getRefusal())
          .isEqualTo("it speaks peer protocol 1, not 99");
    }
    assertBServes();
  }

  @Test
  void garbageAndClientCallsAreHungUpOn() throws IOException {
    var vote = new ByteArrayOutputStream();
    FrameCodec.write(
        Frame.newBuilder().setVote(VoteCall.newBuilder().setTerm(9)).build(),
        new DataOutputStream(vote));
    var hello = new ByteArrayOutputStream();
    FrameCodec.write(
        Frame.newBuilder().setHello(Hello.newBuilder().setSeedCount(3)).build(),
        new DataOutputStream(hello));
    byte[] damagedHello = hello.toByteArray();
    damagedHello[damagedHello.length - 1] ^= 1;
    byte[] grpc = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".getBytes(StandardCharsets.US_ASCII);

    for (byte[] bytes :
        List.of(grpc, new byte[] {-1, -1, -1, -1}, vote.toByteArray(), damagedHello)) {
      try (Socket socket = Network.REAL.connect(addressOfB, PATIENCE)) {
        socket.setSoTimeout((int) PATIENCE.toMillis());
        socket.getOutputStream().write(bytes);
        assertThat(socket.getInputStream().read()).as("the answer's first byte").isEqualTo(-1);
      }
    }
    assertBServes();
  }

  @Test
  void aPeerIsFoundAgainAtANewAddress() throws IOException {
    b.close();
    await().atMost(PATIENCE).until(() -> !a.isUp("b@1"));

    PeerTransport moved = another(Links.member("b", "1"), founding);
    Links.join(List.of(moved));

    await().atMost(PATIENCE).until(() -> a.isUp("b@1"));
    assertThat(a.peer("b@1").orElseThrow().member()).isEqualTo(moved.self());
  }

  @Test
  void aPeerIsNotBlamedWhileThisNodeIsSlowToRead() throws IOException {
    Duration timeout = Duration.ofSeconds(2);
    List<PeerTransport> pair = Links.cluster(timeout, "c", "d");
    transports.addAll(pair);
    Links.join(pair);
    pair.get(1)
        .handle(
            Frame.BodyCase.READ_INDEX,
            (from, call) -> {
              // Holds the reading thread, as a lack of CPU would.
              Scheduler.after(timeout.plus(timeout.dividedBy(4))).join();
              return CompletableFuture.completedFuture(Frame.newBuilder());
            });

    var call = Frame.newBuilder().setReadIndex(ReadIndexCall.getDefaultInstance());
    assertThat(pair.get(0).peer("d@1").orElseThrow().call(call)).succeedsWithin(PATIENCE);
  }

  private PeerTransport another(Member member, Founding cluster) throws IOException {
    PeerTransport transport = Links.start(member, cluster, PATIENCE);
    transports.add(transport);
    return transport;
  }

  private void assertBServes() {
    var call = Frame.newBuilder().setReadIndex(ReadIndexCall.getDefaultInstance());
    assertThat(a.peer("b@1").orElseThrow().call(call)).succeedsWithin(PATIENCE);
  }
}
