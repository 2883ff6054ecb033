package dev.lockstep.lab.report;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.lab.bench.BenchResults;
import dev.lockstep.lab.bench.BenchSystem;
import dev.lockstep.lab.bench.Workload;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class BenchReportTest {
  private final BenchResults results = new BenchResults();

  @Test
  void aTargetIsJudgedOnTheMediansInItsOwnDirection() {
    for (Workload workload : new Workload[] {Workload.BULK_1, Workload.SINGLE}) {
      add(workload, BenchSystem.LOCKSTEP, 1000, 150, 140);
      add(workload, BenchSystem.KAFKA, 100, 1, 110);
    }
    var report = new BenchReport(results, Map.of());

    assertThat(report.row(Workload.BULK_1))
        .containsExactly(
            "bulk-1",
            "MB/s",
            "150",
            "",
            "100",
            "1.50",
            "at least 1.1 of kafka or 90% of disk",
            "met");
    assertThat(report.row(Workload.SINGLE)).endsWith("1.50", "at most 0.8 of kafka", "missed");
  }

  @Test
  void kafkasClientOnLockstepHasARatioAndAVerdictOfItsOwn() {
    add(Workload.DEFAULTS_12, BenchSystem.LOCKSTEP, 150);
    add(Workload.DEFAULTS_12, BenchSystem.LOCKSTEP_KAFKA, 110);
    add(Workload.DEFAULTS_12, BenchSystem.KAFKA, 100);
    var report = new BenchReport(results, Map.of());

    assertThat(report.columns()).containsSubsequence("lockstep-kafka", "Kafka API ratio", "Ratio");
    assertThat(report.row(Workload.DEFAULTS_12))
        .containsExactly(
            "defaults-12",
            "MB/s",
            "150",
            "110",
            "",
            "100",
            "1.10",
            "1.50",
            "at least 1.2 of kafka *",
            "missed by lockstep-kafka");
    assertThat(report.toTable().lines()).last().asString().endsWith("missed by lockstep-kafka");
  }

  @Test
  void withoutKafkaThereIsNoVerdict() {
    add(Workload.BULK_1, BenchSystem.LOCKSTEP, 150);

    assertThat(new BenchReport(results, Map.of()).row(Workload.BULK_1))
        .endsWith("150", "", "", "", "at least 1.1 of kafka or 90% of disk", "");
  }

  @Test
  void aBulkRateNearTheDisksLimitMeetsItsTarget() {
    results.setDiskLimit(100);
    add(Workload.BULK_1, BenchSystem.LOCKSTEP, 91);
    add(Workload.BULK_1, BenchSystem.KAFKA, 200);
    add(Workload.BULK_100, BenchSystem.LOCKSTEP, 89);
    add(Workload.BULK_100, BenchSystem.KAFKA, 200);
    var report = new BenchReport(results, Map.of());

    assertThat(report.row(Workload.BULK_1)).endsWith("met");
    assertThat(report.row(Workload.BULK_100)).endsWith("missed");
  }

  @Test
  void aTargetMayBeAgainstKafkaFsyncOrOnTheFigureItself() {
    for (Workload workload : new Workload[] {Workload.TRANSACTIONS, Workload.COMPACTION_SLOWDOWN}) {
      add(workload, BenchSystem.LOCKSTEP, 3);
      add(workload, BenchSystem.KAFKA_FSYNC, 2);
      add(workload, BenchSystem.KAFKA, 6);
    }
    var report = new BenchReport(results, Map.of());

    assertThat(report.row(Workload.TRANSACTIONS))
        .endsWith("1.50", "at least 1 of kafka-fsync", "met");
    assertThat(report.row(Workload.COMPACTION_SLOWDOWN)).endsWith("0.50", "at most 2", "missed");
  }

  @Test
  void aFailedRunIsShownWithItsReasonBesideTheOtherSystemsFigure() throws IOException {
    results.fail(Workload.CATCH_UP, BenchSystem.LOCKSTEP, "It never caught up.");
    add(Workload.CATCH_UP, BenchSystem.KAFKA, 100);
    var report = new BenchReport(results, Map.of());

    assertThat(report.row(Workload.CATCH_UP))
        .containsExactly("catch-up", "ms", "failed", "", "100", "", "at most 1 of kafka", "failed");
    assertThat(List.of(report.toTable(), report.toHtml(), report.toJson()))
        .allSatisfy(text -> assertThat(text).contains("It never caught up."));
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
