package dev.lockstep.cli.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.cli.kubernetes.Authority.Credentials;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.wire.tls.TlsFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** deploy/test runs the same against Kubernetes, where time cannot be advanced. */
class ReleaseCertificatesTest {
  private static final Duration LIFETIME = Duration.ofDays(90);

  private final Instant installed = Instant.now();
  private final Namespace secrets = new Namespace();

  @Test
  void eachPodGetsAKeyOfItsOwnThatOnlyItsNodeAccepts(@TempDir Path directory) throws Exception {
    run(0, "log-0", "log-1");

    assertThat(ofPods("log-0.key")).isNotEqualTo(ofPods("log-1.key"));
    var files =
        new TlsFiles(
            Files.writeString(directory.resolve("ca"), ofPods("ca.crt")),
            Optional.of(
                new TlsFiles.Identity(
                    Files.writeString(directory.resolve("crt"), ofPods("log-0.crt")),
                    Files.writeString(directory.resolve("key"), ofPods("log-0.key")))));
    try (var node = new NodeTls(files, "log-0")) {
      assertThat(node.expiry()).isBetween(installed.plus(LIFETIME).minusSeconds(1), day(90));
    }
    assertThatThrownBy(() -> new NodeTls(files, "log-1").close())
        .hasMessageContaining("not for node log-1");
  }

  @Test
  void nothingChangesUntilAThirdOfTheLifetimeIsLeftAndTheAuthorityNever() throws Exception {
    run(0, "log-0");
    var before = Map.copyOf(secrets.stored);

    run(59, "log-0");
    assertThat(secrets.stored).isEqualTo(before);

    run(61, "log-0");
    assertThat(before.keySet())
        .filteredOn(name -> Objects.equals(before.get(name), secrets.stored.get(name)))
        .containsExactly("log-authority");
    assertThat(Authority.parse(ofPods("log-0.crt")).getNotAfter().toInstant()).isAfter(day(150));
  }

  @Test
  void aNewPodLeavesTheOthersAloneAndANewNameDoesNot() throws Exception {
    run(0, "log-0");
    String first = ofPods("log-0.crt");

    run(1, "log-0", "log-1");
    assertThat(ofPods("log-0.crt")).isEqualTo(first);

    release(1).issue(Map.of("log-0", new Subject("log-0", List.of("a.example"), true)), LIFETIME);
    assertThat(Authority.parse(ofPods("log-0.crt")).getSubjectAlternativeNames())
        .contains(List.of(2, "a.example"));
  }

  @Test
  void theSecretsOfAnEarlierChartAreKeptAndItsAuthoritySigns() throws Exception {
    Credentials earlier = Authority.generate(installed);
    secrets.write(
        "log-authority", Map.of("tls.crt", earlier.certificate(), "tls.key", earlier.key()));
    secrets.write("log-tls", Map.of("ca.crt", earlier.certificate()));

    run(0, "log-0");

    assertThat(secrets.kept).containsExactlyInAnyOrder("log-authority", "log-tls");
    assertThat(ofPods("ca.crt")).isEqualTo(earlier.certificate());
    Authority.parse(ofPods("log-0.crt"))
        .verify(Authority.parse(earlier.certificate()).getPublicKey());
  }

  @Test
  void aLostAuthorityIsNotReplacedWhileItsCertificatesExist() throws Exception {
    run(0, "log-0");
    secrets.stored.remove("log-authority");
    var before = Map.copyOf(secrets.stored);

    assertThatThrownBy(() -> run(1, "log-0"))
        .hasMessageContaining("log-authority is missing, but log-pods-tls exists");
    assertThat(secrets.stored).isEqualTo(before);
  }

  private void run(int day, String... pods) throws Exception {
    var subjects = new HashMap<String, Subject>();
    for (String pod : pods) {
      subjects.put(pod, new Subject(pod, List.of(pod + ".node.lockstep.internal"), true));
    }
    release(day).ensureAuthority();
    release(day).issue(subjects, LIFETIME);
  }

  private ReleaseCertificates release(int day) {
    return new ReleaseCertificates(secrets, "log", day(day), line -> {});
  }

  private Instant day(int day) {
    return installed.plus(Duration.ofDays(day));
  }

  private String ofPods(String file) {
    return Objects.requireNonNull(secrets.read("log-pods-tls").orElseThrow().get(file));
  }

  private static final class Namespace implements Secrets {
    final Map<String, Map<String, String>> stored = new HashMap<>();
    final Set<String> kept = new HashSet<>();

    @Override
    public Optional<Map<String, String>> read(String name) {
      return Optional.ofNullable(stored.get(name));
    }

    @Override
    public void createImmutable(String name, Map<String, String> files) {
      assertThat(stored.put(name, files)).isNull();
    }

    @Override
    public void write(String name, Map<String, String> files) {
      stored.put(name, files);
    }

    @Override
    public void keep(String name) {
      kept.add(name);
    }
  }
}
