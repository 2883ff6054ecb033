package dev.lockstep.server.transport;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.net.HostAndPort;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.Member;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.Authority;
import dev.lockstep.server.security.Authority.Issued;
import dev.lockstep.wire.tls.TlsFiles;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Node b, and those who say that they are its peer a. */
class PeerTlsTest {
  private final Authority authority = new Authority();
  private final Member a = Links.member("a", "1");
  private final Member b = Links.member("b", "1");
  private final Founding founding =
      Founding.newBuilder().setClusterId("ours").addMembers(a).addMembers(b).build();
  private final List<AutoCloseable> opened = new ArrayList<>();
  @TempDir Path directory;
  private PeerTransport ofB;

  @BeforeEach
  void start() throws IOException {
    ofB = transport(b, "b", authority);
    ofB.join();
  }

  @AfterEach
  void stop() throws Exception {
    for (AutoCloseable part : opened) {
      part.close();
    }
  }

  @Test
  void aCallerWithItsOwnCertificateIsAnswered() throws Exception {
    Hello answer = greetB(secured(Optional.of(authority.node("a"))));

    assertThat(answer.getFounding()).isEqualTo(founding);
    assertThat(answer.getRefusal()).isEmpty();
  }

  @Test
  void anyOtherCallerIsToldNothing() {
    Map<String, Optional<Issued>> impostors =
        Map.of(
            "foreign", Optional.of(new Authority().node("a")),
            "expired", Optional.of(authority.node("a", "EC", Authority.anHourAgo())),
            "another node's", Optional.of(authority.node("c")),
            "a wildcard", Optional.of(authority.node("*")),
            "a client's", Optional.of(authority.client("a")),
            "none", Optional.empty());

    impostors.forEach(
        (kind, issued) ->
            assertThatThrownBy(() -> greetB(secured(issued)))
                .as(kind)
                .isInstanceOf(IOException.class)
                .isNotInstanceOf(SocketTimeoutException.class));
    assertThatThrownBy(() -> greetB(Network.REAL.connect(addressOf(b), PATIENCE)))
        .isInstanceOf(IOException.class);
  }

  @Test
  void aNodeThatIsDialledMustHaveTheCertificateOfItsName() throws IOException {
    transport(a, "c", authority).join();

    assertThatThrownBy(() -> ofB.connect(addressOf(a), "a@1", Hello.Purpose.RAFT))
        .isInstanceOf(RefusedException.class)
        .hasMessageContaining("not for node \"a\"");
  }

  @Test
  void aNodeThatIsDialledMustBeOfTheSameAuthority() throws IOException {
    transport(a, "a", new Authority()).join();

    assertThatThrownBy(() -> ofB.probe(addressOf(a)))
        .isInstanceOf(RefusedException.class)
        .hasMessageContaining("TLS failed");
  }

  @Test
  void anOpenNodeIsToldThatTheOtherUsesTls() throws IOException {
    PeerTransport open = Links.start(a, founding, PATIENCE, Optional.empty());
    opened.add(open);

    assertThatThrownBy(() -> open.probe(addressOf(b)))
        .isInstanceOf(RefusedException.class)
        .hasMessageContaining("it uses TLS");
  }

  private PeerTransport transport(Member self, String certified, Authority issuer)
      throws IOException {
    var tls =
        new NodeTls(
            issuer.node(certified).writeTo(directory, self.getName(), issuer, authority),
            certified);
    opened.add(tls);
    PeerTransport transport = Links.start(self, founding, PATIENCE, Optional.of(tls));
    opened.add(transport);
    return transport;
  }

  private Socket secured(Optional<Issued> issued) throws IOException, GeneralSecurityException {
    TlsFiles files =
        issued
            .map(own -> own.writeTo(directory, "caller", authority))
            .orElse(new TlsFiles(directory.resolve("b.ca"), Optional.empty()));
    return Authority.contextOf(files)
        .getSocketFactory()
        .createSocket("127.0.0.1", addressOf(b).getPort());
  }

  private Hello greetB(Socket socket) throws IOException {
    try (var wire = new FramedSocket(socket, socket, anyone -> true)) {
      wire.sendHello(
          Hello.newBuilder()
              .setProtocolVersion(PeerAdmission.PROTOCOL_VERSION)
              .setSender(a)
              .setFounding(founding)
              .setRecipient("b@1")
              .build());
      return wire.receiveHello(PATIENCE);
    }
  }

  private static HostAndPort addressOf(Member member) {
    return HostAndPort.fromString(member.getPeerAddress());
  }
}
