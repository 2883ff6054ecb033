package dev.lockstep.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.lab.explore.operation.Operation;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.support.Waiting;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A seeded sample of the search. */
class ExploreIT {
  /** The operations take turns, so each gets one. */
  private static final int SCHEDULES = Operation.values().length;

  /** Enough to reach the first faults. */
  private static final int MAX_CHANGES_BEFORE_SIGNAL = 100;

  @TempDir Path scratch;

  @Test
  @Tag("slow")
  void aSampleOfSchedulesViolatesNoGuarantee() throws Exception {
    try (var lab =
        new LabProcess(scratch, List.of("explore", "--seed=1", "--schedules=" + SCHEDULES))) {
      JsonNode results = lab.awaitResults();

      assertThat(results.path("failures")).isEmpty();
      assertThat(results.path("schedules").asInt()).isGreaterThanOrEqualTo(SCHEDULES);
      assertThat(results.path("operations"))
          .hasSize(Operation.values().length)
          .allMatch(operation -> operation.path("steps").asInt() > 0);
      assertThat(results.path("acknowledged").asInt()).isPositive();
      assertThat(lab.out.toFile().list())
          .containsExactlyInAnyOrder("report.html", "results.json", "logs");
    }
  }

  @Test
  @Tag("slow")
  void anInterruptedSearchLeavesNothingBehind() throws Exception {
    int changes = ThreadLocalRandom.current().nextInt(2, MAX_CHANGES_BEFORE_SIGNAL);
    System.out.println("SIGTERM follows change " + changes + " of the lab's files");
    var lab =
        new LabProcess(
            scratch, List.of("explore", "--operation=leader-transfer,backup", "--parallel=2"));
    try (lab) {
      var sizes = new HashSet<Long>();
      Waiting.until(
          "the nodes to write",
          () -> sizes.add(DataFiles.size(lab.out)) && sizes.size() == changes);
    }

    assertThat(lab.out.toFile().list()).as(lab.output()).containsExactly("logs");
    assertThat(lab.output()).doesNotContain("Exception");
  }

  @Test
  void oneScheduleRunsByItselfAndLogsWhatHappened() throws Exception {
    String schedule = "leader-transfer; power-cut n2 at n3 leads orders/0; split n1";
    try (var lab = new LabProcess(scratch, List.of("explore", "--schedule=" + schedule))) {
      assertThat(lab.awaitResults().path("schedules").asInt()).isEqualTo(1);

      assertThat(lab.output())
          .containsSubsequence("Fault: power-cut n2", "splits n1 from the others", "is complete");

      assertThat(lab.out.resolve("logs/schedules.txt")).hasContent(schedule);
      assertThat(lab.out.resolve("logs/nodes.log")).content().contains("Node n2 is down");
    }
  }
}
