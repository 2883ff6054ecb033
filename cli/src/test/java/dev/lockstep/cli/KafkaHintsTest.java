package dev.lockstep.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.cli.terminal.Terminal;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine.ExitCode;

class KafkaHintsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          topic list --bootstrap-server h:9092      | --bootstrap-server, give --servers
          --bootstrap-server=h:9092 topic list      | --bootstrap-server, give --servers
          topic --create --topic t                  | --create, give the subcommand create
          topic create --topic t                    | --topic, give the topic's name alone
          topic create t --replication-factor 3     | --replication-factor, give --replicas
          consume --topic t --from-beginning        | --from-beginning, give --from beginning
          produce t --command-config c.properties   | --command-config, give --tls-ca
          """)
  void anOptionOfKafkasToolsIsAnsweredWithItsEquivalent(String arguments, String advice) {
    assertThat(wrongUsage(arguments)).contains(advice).doesNotContain("Did you mean");
  }

  @Test
  void anEquivalentThatTheCommandLacksIsNotOffered() {
    assertThat(wrongUsage("produce t --config a=b")).doesNotContain("--set");
  }

  @Test
  void onlyKafkasUsualPortsAreTakenForItsOwn() {
    assertThat(KafkaHints.forServers("a:9401,b:9092")).get().asString().contains("gRPC");
    assertThat(KafkaHints.forServers("a:9401,b:19092")).isEmpty();
  }

  private static String wrongUsage(String arguments) {
    var stderr = new ByteArrayOutputStream();
    var terminal =
        new Terminal(
            InputStream.nullInputStream(),
            OutputStream.nullOutputStream(),
            new PrintStream(stderr, true, UTF_8),
            "",
            Map.of());
    assertThat(Main.commandLine(terminal).execute(arguments.split(" "))).isEqualTo(ExitCode.USAGE);
    return stderr.toString(UTF_8);
  }
}
