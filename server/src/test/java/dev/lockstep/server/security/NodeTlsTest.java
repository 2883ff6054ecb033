package dev.lockstep.server.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.server.runtime.config.StartupException;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.Authority.Issued;
import dev.lockstep.wire.tls.LiveTls;
import dev.lockstep.wire.tls.TlsFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NodeTlsTest {
  private final Authority authority = new Authority();
  @TempDir Path directory;

  @Test
  void aCertificateThatPeersWouldRefuseStopsTheStart() {
    assertRefused(authority.node("n2"), "lacks the DNS name n1.node.lockstep.internal");
    assertRefused(authority.client("n1"), "lacks the DNS name");
    assertRefused(authority.node("n1", "EC", Authority.anHourAgo()), "valid only from");
    assertRefused(new Authority().node("n1"), "signed by an authority in tls-ca");
    for (String algorithm : List.of("EC", "RSA")) {
      var other = authority.node("n1", algorithm, Authority.tomorrow());
      assertRefused(
          new Issued(authority.node("n1").certificate(), other.key()),
          "is not the key of the certificate");
    }
  }

  @Test
  void aFileThatIsMissingOrHoldsSomethingElseIsNamed() throws IOException {
    for (String name : List.of("n1.ca", "n1.crt", "n1.key")) {
      TlsFiles files = authority.node("n1").writeTo(directory, "n1", authority);
      Path file = directory.resolve(name);
      String whole = Files.readString(file);
      for (String text : List.of("", "\u00ff\0", whole.substring(0, whole.length() / 2))) {
        Files.writeString(file, text);
        assertThatThrownBy(() -> new NodeTls(files, "n1"))
            .isInstanceOf(StartupException.class)
            .hasMessageContaining(name + "\" holds");
      }
      Files.delete(file);
      assertThatThrownBy(() -> new NodeTls(files, "n1"))
          .hasMessageContaining(name + "\" does not exist");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"RSA", "EC"})
  void aBareKeyWithWindowsLineEndsIsRead(String algorithm) throws IOException {
    Issued issued = authority.node("n1", algorithm, Authority.tomorrow());
    TlsFiles files = issued.writeTo(directory, "n1", authority);
    Path key = directory.resolve("n1.key");
    Authority.write(key, List.of(issued.key()));
    Files.writeString(key, "\ufeff" + Files.readString(key).replace("\n", "\r\n"));
    assertThat(key).content(UTF_8).contains("BEGIN " + algorithm + " PRIVATE KEY");

    try (var tls = new NodeTls(files, "n1")) {
      assertThat(tls.expiry()).isEqualTo(issued.certificate().getNotAfter().toInstant());
    }
  }

  @Test
  void filesThatHaveGoneBadLeaveTheGoodOnesInUse() throws IOException {
    Issued good = authority.node("n1");
    LiveTls tls = Authority.unchecked(good.writeTo(directory, "n1", authority));

    Issued next = authority.node("n1");
    Authority.write(directory.resolve("n1.crt"), List.of(next.certificate()));
    assertThatThrownBy(tls::refresh).hasMessageContaining("is not the key");
    assertThat(tls.certificate()).contains(good.certificate());

    next.writeTo(directory, "n1", authority);
    assertThat(tls.refresh()).isTrue();
    assertThat(tls.certificate()).contains(next.certificate());
  }

  private void assertRefused(Issued issued, String message) {
    TlsFiles files = issued.writeTo(directory, "n1", authority);
    assertThatThrownBy(() -> new NodeTls(files, "n1"))
        .isInstanceOf(StartupException.class)
        .hasMessageContaining(message);
  }
}
