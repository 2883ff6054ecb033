package dev.lockstep.cli.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.cli.logging.LogFormat;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.SecurityConfig;
import dev.lockstep.server.runtime.config.Tuning;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NodeSettingsTest {
  private static final Map<Setting, String> REQUIRED = Map.of(Setting.ID, "n1", Setting.DATA, "d");

  @TempDir Path directory;

  @Test
  void aNodeAloneListensOnLoopbackAndSeedsItself() {
    NodeConfig config = new NodeSettings(REQUIRED, Map.of(), null).toConfig();

    assertThat(config.listen()).hasToString("127.0.0.1:9401").isEqualTo(config.advertise());
    assertThat(config.peerListen()).hasToString("127.0.0.1:9411");
    assertThat(config.http()).hasToString("127.0.0.1:9421");
    assertThat(config.seeds()).containsExactly(config.peerListen());
    assertThat(config.tuning()).isEqualTo(Tuning.defaults());
  }

  @Test
  void aFlagBeatsAVariableWhichBeatsTheFile() throws IOException {
    Path file =
        write("\ufeff# A node.\r\nid = file\r\ndata = file\r\n\r\nlisten=file:1\ninsecure=true");
    var environment =
        Map.of("LOCKSTEP_ID", "env", "LOCKSTEP_DATA", "env", "LOCKSTEP_CONFIG", file.toString());

    NodeConfig config = new NodeSettings(Map.of(Setting.ID, "flag"), environment, null).toConfig();

    assertThat(config.name()).isEqualTo("flag");
    assertThat(config.dataDirectory()).hasToString("env");
    assertThat(config.listen()).hasToString("file:1");
  }

  @Test
  void aProviderNeedsAnAudienceHttpsAndTls() throws IOException {
    String tls = "tls-ca = ca\ntls-cert = cert\ntls-key = key\n";
    String issuer = "oidc-issuer = https://login.invalid/realm\n";
    String audience = "oidc-audience = lockstep, logs\n";

    assertThat(securityOf(tls + issuer + audience).oidc().orElseThrow().audiences())
        .containsExactly("lockstep", "logs");
    assertThatThrownBy(() -> securityOf(tls + issuer)).hasMessageContaining("--oidc-audience");
    assertThatThrownBy(() -> securityOf(issuer + audience))
        .hasMessageContaining("needs the TLS files");
    assertThatThrownBy(() -> securityOf(tls + issuer.replace("https", "http") + audience))
        .hasMessageContaining("must be an https URL");
  }

  private SecurityConfig securityOf(String file) throws IOException {
    return new NodeSettings(REQUIRED, Map.of(), write(file)).toConfig().security();
  }

  @Test
  void eachTuningKeySetsItsOwnValue() throws IOException {
    Path file =
        write(
            """
            failure-timeout = 2s
            request-timeout = 3s
            producer-expiry = 4s
            memory-budget = 17MiB
            storage-memory = 18MiB
            snapshot-interval = 19MiB
            raft-log-retention = 20MiB
            audit-size = 21MiB
            digest-interval = 5s
            scrub-interval = 6s
            scrub-rate = 21MiB
            catch-up-rate = 22MiB
            min-backlog-rate = 23MiB
            replace-after = 7s
            leader-return-delay = 8s
            """);

    assertThat(new NodeSettings(REQUIRED, Map.of(), file).toConfig().tuning())
        .isEqualTo(
            new Tuning(
                Duration.ofSeconds(2),
                Duration.ofSeconds(3),
                Duration.ofSeconds(4),
                17 << 20,
                18 << 20,
                19 << 20,
                20 << 20,
                21 << 20,
                new BackgroundConfig(
                    Duration.ofSeconds(5),
                    Duration.ofSeconds(6),
                    21 << 20,
                    22 << 20,
                    23 << 20,
                    Duration.ofSeconds(7),
                    Duration.ofSeconds(8))));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          lisen = a:1               | Line 2 of .*"lisen" is not a setting.*
          listen a:1                | Line 2 of .*key = value.*
          id = again                | Line 2 of .*id is set a second time.*
          listen = a                | Line 2 of .*"a" is not HOST:PORT.*
          listen = a:70000          | Line 2 of .*not HOST:PORT.*
          kafka-listen = SSL://a:1  | Line 2 of .*no listener name.*
          seeds = a:1,http://b:2    | Line 2 of .*"http://b:2" is not HOST:PORT.*
          failure-timeout = 5       | Line 2 of .*"5" is not a duration.*
          failure-timeout = 5ms     | Line 2 of .*failure-timeout must be at least.*
          scrub-rate = 1KiB         | Line 2 of .*scrub-rate must be at least.*
          listen = 0.0.0.0:1        | .*every interface.*--advertise HOST:1 .*
          peer-listen = [::]:2      | .*every interface.*--peer-advertise HOST:2 .*
          listen = 192.0.2.1:1      | --listen 192.0.2.1:1 is beyond loopback.*--tls-ca.*--insecure.*
          peer-listen = 192.0.2.1:1 | --peer-listen 192.0.2.1:1 is beyond loopback.*
          http = 0.0.0.0:1          | --http 0.0.0.0:1 is beyond loopback.*
          tls-ca = ca.crt           | Give --tls-cert FILE.*
          insecure = yes            | Line 2 of .*"yes" is neither true nor false.*
          caller-rate = 1           | Line 2 of .*caller-rate must be at least 10.*
          advertise = 0.0.0.0:3     | .*every interface.*--advertise HOST:3 .*
          """)
  void aBadSettingIsRefusedWithItsPlace(String line, String message) throws IOException {
    Path file = write("id = n1\n" + line);

    assertThatThrownBy(() -> new NodeSettings(REQUIRED, Map.of(), file).toConfig())
        .isInstanceOf(UsageException.class)
        .hasMessageMatching(message);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          /srv/disk # the big one   | /srv/disk
          /srv/disk\t#big          | /srv/disk
          /srv/disk#2               | /srv/disk#2
          "/srv/my disk"            | /srv/my disk
          '/srv/disk #2' # it's big | /srv/disk #2
          /srv/ann's disk           | /srv/ann's disk
          """)
  void quotesAndCommentsAreNoPartOfAValue(String written, String meant) throws IOException {
    Map<Setting, String> id = Map.of(Setting.ID, "n1");

    assertThat(dataOf("data = " + written)).hasToString(meant);
    assertThat(new NodeSettings(id, Map.of("LOCKSTEP_DATA", written + "\r"), null).toConfig())
        .returns(Path.of(meant), NodeConfig::dataDirectory);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "~/d",
        "$HOME/d",
        "/srv/${ID}",
        "\"/d\" e",
        "“/d”",
        "/d ; big",
        "/d // big",
        "/d;",
        "= /d"
      })
  void aPathInAnotherSyntaxIsRefusedByLine(String written) {
    assertThatThrownBy(() -> dataOf("data = " + written))
        .isInstanceOf(UsageException.class)
        .hasMessageMatching("Line 1 of .* would be part of the path .*");
  }

  @Test
  void aDirectoryWhoseNameLooksLikeACommentIsNotLeftBehind() throws IOException {
    Path used = Files.createDirectory(directory.resolve("disk #2"));
    assertThat(dataOf("data = " + used)).isEqualTo(used);

    Files.createDirectory(directory.resolve("disk"));
    assertThatThrownBy(() -> dataOf("data = " + used)).hasMessageMatching("Line 1 of .*Both .*");
    assertThat(dataOf("data = \"" + used + "\"")).isEqualTo(used);
  }

  @Test
  void aQuoteThatIsNotClosedIsNamed() {
    assertThatThrownBy(() -> dataOf("data = \"/d"))
        .hasMessageMatching("Line 1 of .* is not closed.");
  }

  private Path dataOf(String line) throws IOException {
    return new NodeSettings(Map.of(Setting.ID, "n1"), Map.of(), write(line))
        .toConfig()
        .dataDirectory();
  }

  @Test
  void letterCaseDoesNotMatter() throws IOException {
    Path file =
        write("Insecure = TRUE\nFAILURE-TIMEOUT = 2S\nmemory-budget = 17mib\nlog-format = JSON");
    var settings = new NodeSettings(REQUIRED, Map.of(), file);

    assertThat(settings.toConfig().security().insecure()).isTrue();
    assertThat(settings.toConfig().tuning().failureTimeout()).hasSeconds(2);
    assertThat(settings.toConfig().tuning().memoryBudgetBytes()).isEqualTo(17 << 20);
    assertThat(settings.logFormat()).isEqualTo(LogFormat.JSON);
    assertThat(new NodeSettings(REQUIRED, Map.of("LOCKSTEP_INSECURE", "FALSE"), file).toConfig())
        .returns(false, config -> config.security().insecure());
  }

  @ParameterizedTest
  @CsvSource({
    "LOCKSTEP_SEED, LOCKSTEP_SEEDS",
    "LOCKSTEP_DTAA, LOCKSTEP_DATA",
    "LOCKSTEP_DATA_DIR, LOCKSTEP_DATA",
    "LOCKSTEP_NODE_ID, LOCKSTEP_ID",
    "LOCKSTEP_HTTP_PORT, LOCKSTEP_HTTP",
    "LOCKSTEP_PEERLISTEN, LOCKSTEP_PEER_LISTEN",
    "LOCKSTEP_ADVERTISED, LOCKSTEP_ADVERTISE",
    "LOCKSTEP_FALURE_TIMOUT, LOCKSTEP_FAILURE_TIMEOUT",
    "LOCKSTEP_TLS_CRT, LOCKSTEP_TLS_CERT",
    "LOKSTEP_CONFIG, LOCKSTEP_CONFIG",
    "lockstep_rack, LOCKSTEP_RACK"
  })
  void aMistypedVariableIsRefused(String typed, String meant) {
    assertThatThrownBy(() -> new NodeSettings(REQUIRED, Map.of(typed, "x"), null))
        .isInstanceOf(UsageException.class)
        .hasMessageContainingAll(typed, "Did you mean " + meant + "?");
  }

  @Test
  void theVariablesOfKubernetesAndOfOthersDoNoHarm() {
    var environment = new HashMap<String, String>();
    for (String service : List.of("", "_0", "_NODES", "_HTTP", "_DATA", "_SEED", "_RACK")) {
      String prefix = "LOCKSTEP" + service;
      environment.put(prefix + "_PORT", "tcp://192.0.2.1:9401");
      environment.put(prefix + "_PORT_9401_TCP", "tcp://192.0.2.1:9401");
      environment.put(prefix + "_PORT_9401_TCP_ADDR", "192.0.2.1");
      environment.put(prefix + "_PORT_9401_TCP_PORT", "9401");
      environment.put(prefix + "_SERVICE_HOST", "192.0.2.1");
      environment.put(prefix + "_SERVICE_PORT", "9401");
      environment.put(prefix + "_SERVICE_PORT_HTTP", "9421");
    }
    for (String other : List.of("SERVERS", "TOKEN_FILE", "DEBUG", "IMAGE", "HOME", "VERSION")) {
      environment.put("LOCKSTEP_" + other, "x");
    }

    assertThat(new NodeSettings(REQUIRED, environment, null).toConfig())
        .isEqualTo(new NodeSettings(REQUIRED, Map.of(), null).toConfig());
  }

  @Test
  void theChartKnowsEverySetting() throws IOException {
    JsonNode schema =
        new ObjectMapper().readTree(new File("../deploy/helm/lockstep/values.schema.json"));

    assertThat(schema.at("/properties/settings/propertyNames/enum"))
        .map(JsonNode::asText)
        .containsExactlyInAnyOrderElementsOf(
            Stream.of(Setting.values()).map(Setting::key).toList());
  }

  @Test
  void aBadVariableIsNamed() {
    var settings = new NodeSettings(REQUIRED, Map.of("LOCKSTEP_MEMORY_BUDGET", "lots"), null);

    assertThatThrownBy(settings::toConfig)
        .hasMessageStartingWith("LOCKSTEP_MEMORY_BUDGET: \"lots\"");
  }

  @Test
  void theLogIsTextUnlessJsonIsAskedFor() throws IOException {
    var misspelt = new NodeSettings(REQUIRED, Map.of("LOCKSTEP_LOG_FORMAT", "jsonl"), null);

    assertThat(new NodeSettings(REQUIRED, Map.of(), null).logFormat()).isEqualTo(LogFormat.TEXT);
    assertThat(new NodeSettings(REQUIRED, Map.of(), write("log-format = json")).logFormat())
        .isEqualTo(LogFormat.JSON);
    assertThatThrownBy(misspelt::logFormat)
        .isInstanceOf(UsageException.class)
        .hasMessage("LOCKSTEP_LOG_FORMAT: \"jsonl\" is not a log format. Use text or json.");
  }

  @Test
  void theExampleForThreeHostsIsValid() {
    NodeConfig config =
        new NodeSettings(Map.of(), Map.of(), Path.of("../deploy/lockstep.conf")).toConfig();

    assertThat(config.seeds()).hasSize(3).contains(config.peerAdvertise());
  }

  @Test
  void theManualListsEverySetting() throws IOException {
    String manual = Files.readString(Path.of("../docs/configuration.md"));

    assertThat(Setting.values())
        .allSatisfy(setting -> assertThat(manual).contains("| `" + setting.key() + "` |"));
  }

  private Path write(String text) throws IOException {
    return Files.writeString(directory.resolve("lockstep.conf"), text);
  }
}
