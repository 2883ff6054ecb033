package dev.lockstep.lab.report;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.lab.bench.BenchResults;
import dev.lockstep.lab.bench.BenchSystem;
import dev.lockstep.lab.bench.Workload;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;

class BenchReportTest {
  private final BenchResults results = new BenchResults();

  @Test
  void aTargetIsJudgedOnTheMediansInItsOwnDirection() {
    for (Workload workload : new Workload[] {Workload.BULK_1, Workload.SINGLE}) {
      add(workload, BenchSystem.LOCKSTEP, 1000, 150, 140);
      add(workload, BenchSystem.KAFKA_FSYNC, 100, 1, 110);
    }
    var report = new BenchReport(results, Map.of());

    assertThat(report.row(Workload.BULK_1))
        .containsExactly("bulk-1", "MB/s", "150", "100", "", "1.50", "at least 1.3", "met");
    assertThat(report.row(Workload.SINGLE)).endsWith("1.50", "at most 1.0", "missed");
  }

  @Test
  void kafkasClientOnLockstepHasARatioOfItsOwn() {
    add(Workload.DEFAULTS_12, BenchSystem.LOCKSTEP, 150);
    add(Workload.DEFAULTS_12, BenchSystem.LOCKSTEP_KAFKA, 120);
    add(Workload.DEFAULTS_12, BenchSystem.KAFKA_FSYNC, 100);
    var report = new BenchReport(results, Map.of());

    assertThat(report.columns()).containsSubsequence("lockstep-kafka", "Kafka API ratio", "Ratio");
    assertThat(report.row(Workload.DEFAULTS_12))
        .containsExactly(
            "defaults-12", "MB/s", "150", "120", "100", "", "1.20", "1.50", "at least 1.0", "met");
    assertThat(report.toTable().lines()).last().asString().endsWith("met");
  }

  @Test
  void withoutKafkaThereIsNoVerdict() {
    add(Workload.BULK_1, BenchSystem.LOCKSTEP, 150);

    assertThat(new BenchReport(results, Map.of()).row(Workload.BULK_1))
        .endsWith("150", "", "", "", "", "");
  }

  @Test
  void thePageKeepsUsersTextAsTextAndLoadsNothing() throws IOException {
    add(Workload.BULK_1, BenchSystem.LOCKSTEP, 150);
    var report = new BenchReport(results, Map.of("Run", Map.of("Cluster", "<script>x</script>:1")));

    assertThat(report.toHtml())
        .contains("&lt;script&gt;x", "<svg")
        .doesNotContain("<script", "src=", "href=", "url(");
  }

  private void add(Workload workload, BenchSystem system, double... runs) {
    for (double run : runs) {
      results.add(workload, system, run);
    }
  }
}
