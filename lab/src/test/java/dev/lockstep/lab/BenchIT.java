package dev.lockstep.lab;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the benchmark very briefly, on real nodes and brokers. It judges no figure. */
class BenchIT {
  @TempDir Path scratch;

  @Test
  @Tag("kafka")
  void itMeasuresEachSystemAndLeavesOnlyItsReport() throws Exception {
    assumeTrue(
        Files.getFileStore(scratch).getUsableSpace() > 10L << 30,
        "The benchmark wants 10 GiB free");

    JsonNode workload =
        bench(
                "--workload=single",
                "--system=lockstep-kafka",
                "--system=kafka-fsync",
                "--system=kafka")
            .path("workloads")
            .get(0);

    assertThat(workload.path("name").asText()).isEqualTo("single");
    assertThat(workload.path("unit").asText()).isEqualTo("ms");
    assertThat(workload.findValuesAsText("system"))
        .containsExactly("lockstep-kafka", "kafka-fsync", "kafka");
    assertThat(workload.path("kafkaApiRatio").asDouble()).isPositive();
    assertThat(workload.path("results"))
        .allSatisfy(
            result -> assertThat(result.path("runs").get(0)).isEqualTo(result.path("median")));
    assertThat(scratch.resolve("out").toFile().list())
        .containsExactlyInAnyOrder("report.html", "results.json", "logs");
  }

  @Test
  @Tag("slow")
  void itMeasuresAUsersOwnClusterAndLeavesItRunning() throws Exception {
    try (var workspace = new Workspace(scratch, scratch.resolve("logs"));
        var own = LockstepCluster.forBenchmark(workspace, /* withTls= */ false)) {
      own.createTopic(1, Map.of()).awaitReplicated();

      JsonNode results = bench("--workload=bulk-12", "--servers=" + own.servers());

      assertThat(results.findValuesAsText("system")).containsExactly("lockstep");
      own.nodes().forEach(NodeProcess::checkAlive);
    }
  }

  private JsonNode bench(String... options) throws IOException, InterruptedException {
    var arguments = new ArrayList<>(List.of("bench", "--runs=1", "--duration=1s", "--warm-up=0s"));
    arguments.addAll(List.of(options));
    try (var lab = new LabProcess(scratch, arguments)) {
      return lab.awaitResults();
    }
  }
}
