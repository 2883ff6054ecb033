package dev.lockstep.cli.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.cli.fixture.Ports;
import dev.lockstep.cli.fixture.RunningCommand;
import dev.lockstep.cli.fixture.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DevIT {
  private final int basePort = Ports.freeBase();

  @Test
  void theClusterSurvivesAKilledNodeKeepsItsDataAndNeverOutlivesDev() throws IOException {
    try (var sandbox = new Sandbox("dev")) {
      Path data = Files.createSymbolicLink(sandbox.file("it's"), sandbox.file("."));
      RunningCommand dev =
          sandbox.spawn("dev --json --base-port " + basePort + " --data " + data + "/dev");
      JsonNode cluster = awaitReady(dev);
      sandbox.setVariable("LOCKSTEP_SERVERS", cluster.get("servers").asText());
      assertThat(cluster.at("/nodes/2/address").asText()).isEqualTo("127.0.0.1:" + (basePort + 3));
      assertThat(cluster.at("/nodes/0/kafkaAddress").asText())
          .isEqualTo("127.0.0.1:" + (basePort + 31));
      assertThat(Ports.isFree(basePort + 31)).isFalse();
      sandbox.run("topic create kept").succeeds();

      ProcessHandle.of(cluster.at("/nodes/1/pid").asLong()).orElseThrow().destroyForcibly();
      Sandbox.await("the report").until(() -> dev.stderr().contains(" server --id n2 "));
      sandbox.start("produce kept").type("hello\n").endInput().succeeds();

      List<String> messages = dev.stderr().lines().toList();
      RunningCommand byHand = sandbox.shell("exec " + messages.get(messages.size() - 1));
      assertThat(
              sandbox.run("consume kept --replica n2 --count 1 --timeout 100s").succeeds().stdout())
          .isEqualTo("hello\n");
      byHand.signal("TERM");
      byHand.exitsWith(143);

      dev.signal("TERM");
      dev.exitsWith(143);
      assertThat(portsAreFree()).isTrue();

      sandbox.run("dev --data dev --nodes 5").failsWith(1, "made with --nodes 3");
      RunningCommand again;
      try (var kafka = Ports.occupy(basePort + 31)) {
        again = sandbox.spawn("dev --json --data dev");
        assertThat(awaitReady(again).get("kafkaServers").asText())
            .startsWith("127.0.0.1:" + (kafka.getLocalPort() + 1) + ",");
        assertThat(again.stderr()).contains("port for Kafka's clients is taken");
      }
      assertThat(sandbox.run("consume kept --until end").succeeds().stdout()).isEqualTo("hello\n");

      again.kill();
      Sandbox.await("the nodes to stop").until(this::portsAreFree);
    }
  }

  @Test
  void itRunsFromJarsWhosePathHasASpace() {
    try (var sandbox = new Sandbox("dev-space")) {
      RunningCommand dev =
          sandbox.shell(
              """
              cp -RL "${LOCKSTEP%%/bin/lockstep}" 'a b'
              exec 'a b/bin/lockstep' dev --json --data dev --nodes 1 --base-port %s
              """
                  .formatted(basePort));
      sandbox.setVariable("LOCKSTEP_SERVERS", awaitReady(dev).get("servers").asText());

      sandbox.run("topic create spaced").succeeds();
    }
  }

  @Test
  void aBusyPortIsNamedBeforeAnythingIsMade() throws IOException {
    try (var sandbox = new Sandbox("dev-busy-port");
        var taken = Ports.occupy(basePort + 2)) {
      sandbox
          .run("dev --data dev --base-port " + basePort)
          .failsWith(1, "127.0.0.1:" + taken.getLocalPort(), "--base-port");

      assertThat(sandbox.file("dev")).doesNotExist();
    }
  }

  @Test
  void aNodeThatCannotStartIsQuoted() {
    try (var sandbox = new Sandbox("dev-bad-setting")) {
      sandbox.setVariable("LOCKSTEP_FAILURE_TIMEOUT", "1ms");

      sandbox
          .spawn("dev --data dev --nodes 1 --base-port " + basePort)
          .failsWith(1, "n1 did not start", "failure-timeout must be at least");
    }
  }

  private static JsonNode awaitReady(RunningCommand dev) {
    Sandbox.await("dev to be ready")
        .failFast(() -> assertThat(dev.process().isAlive()).as("%s", dev.stderr()).isTrue())
        .until(() -> dev.stderr().contains("--until end"));
    return dev.json();
  }

  private boolean portsAreFree() {
    return IntStream.range(basePort, basePort + 40).allMatch(Ports::isFree);
  }
}
