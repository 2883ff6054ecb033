package dev.lockstep.lab;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.host.Capability;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.Waiting;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The durability lab on real nodes and brokers. */
class DurabilityIT {
  @TempDir Path scratch;

  @Test
  @Tag("kafka")
  void aDeletedKeyReturnsInKafkaAndNotInLockstep() throws Exception {
    try (var lab =
        new LabProcess(
            scratch,
            List.of(
                "compare",
                "--scenario=tombstone-race",
                "--system=lockstep-kafka",
                "--system=kafka"))) {
      JsonNode results = lab.awaitResults().path("scenarios").get(0).path("results");

      assertThat(results)
          .extracting(
              result -> result.path("system").asText(),
              result -> result.path("lost").asInt(-1),
              result -> result.path("resurrected").asInt(-1),
              result -> result.path("divergent").asBoolean())
          .containsExactly(tuple("lockstep-kafka", 0, 0, false), tuple("kafka", 0, 1, true));
      assertThat(lab.out.resolve("report.html")).content().contains("1 deleted key back", "<svg");
    }
  }

  @Test
  @Tag("root")
  void aShortChaosRunViolatesNoGuarantee() throws Exception {
    assumeRoot();
    try (var lab = new LabProcess(scratch, List.of("chaos", "--seed=1", "--duration=30s"))) {
      JsonNode results = lab.awaitResults();

      assertThat(results.path("passed").asBoolean()).isTrue();
      assertThat(results.path("faults")).isNotEmpty();
      assertThat(results.path("recordsRead").asLong())
          .isGreaterThan(results.path("acknowledged").asLong());
      assertThat(results.path("compactionAdvances").asLong()).isPositive();
      assertThat(lab.out.resolve("report.html")).content().contains("Seed 1 passed", "<svg");
      assertThat(lab.out.toFile().list())
          .containsExactlyInAnyOrder("report.html", "results.json", "logs");
    }
  }

  @Test
  @Tag("root")
  void anInterruptedRunLeavesNothingBehind() throws Exception {
    assumeRoot();
    List<ProcessHandle> nodes;
    Set<String> interfaces = interfaces();
    try (var lab = new LabProcess(scratch, List.of("chaos", "--seed=1"))) {
      await().atMost(Waiting.TIMEOUT).until(() -> servers(lab).size() == Cluster.NODES.size());
      nodes = servers(lab);
    }

    assertThat(nodes).noneMatch(ProcessHandle::isAlive);
    // A mount point cannot be deleted, so this shows that nothing is mounted either.
    assertThat(scratch.resolve("out").toFile().list()).containsExactly("logs");
    await().atMost(Waiting.TIMEOUT).until(() -> interfaces.containsAll(interfaces()));
  }

  @Test
  void aMisspeltScenarioIsRefusedAndTheListIsNamed() throws Exception {
    try (var lab = new LabProcess(scratch, List.of("compare", "--scenario=power-cut"))) {
      assertThat(lab.awaitExit()).isEqualTo(2);
      assertThat(lab.output()).contains("lab list");
      assertThat(lab.out).doesNotExist();
    }
  }

  private void assumeRoot() throws IOException {
    try (var workspace = new Workspace(scratch, scratch.resolve("logs"))) {
      for (Capability needed : List.of(Capability.DISKS, Capability.NETWORK)) {
        needed.blocker(workspace).ifPresent(Assumptions::abort);
      }
    }
  }

  private static List<ProcessHandle> servers(LabProcess lab) {
    return lab.handle()
        .children()
        .filter(child -> child.info().commandLine().orElse("").contains("lockstep-cli.jar server"))
        .toList();
  }

  private static Set<String> interfaces() throws IOException {
    return java.net.NetworkInterface.networkInterfaces()
        .map(java.net.NetworkInterface::getName)
        .collect(toSet());
  }
}
