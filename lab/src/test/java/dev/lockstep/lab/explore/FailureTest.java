package dev.lockstep.lab.explore;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.lab.explore.invariant.Violation;
import dev.lockstep.lab.explore.operation.Operation;
import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.lab.report.ExploreReport;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class FailureTest {
  private static final String ELECTION = "election at n2 syncs orders/0 joint-configuration";
  private static final Schedule FOUND =
      Schedule.parse("move; crash n1 at n4 sends n2 transfer; " + ELECTION + "; split n1,n3");

  /** Only the election breaks the invariant, and the crash alone fails a checker. */
  private static ScheduleResult run(Schedule schedule) {
    List<Violation> violations =
        schedule.toString().contains(ELECTION)
            ? List.of(new Violation("quorums-overlap", "Two <quorums>."))
            : schedule.injections().stream()
                .map(crash -> new Violation("no-progress", "Stuck."))
                .toList();
    return new ScheduleResult(
        schedule,
        schedule,
        List.of(),
        violations,
        Optional.empty(),
        1,
        1,
        List.of("The story of " + schedule),
        List.of());
  }

  @Test
  void aScheduleShrinksToThePartsThatMakeItFailInTheSameWay() {
    Failure failure = new Shrinker(FailureTest::run).shrink(run(FOUND));

    assertThat(failure.found().ran()).isEqualTo(FOUND);
    assertThat(failure.shrunk().ran()).hasToString("move; " + ELECTION);
  }

  @Test
  void theReportGivesTheShrunkScheduleAndHowToRunItAgain() throws IOException {
    var coverage = new Coverage();
    coverage.add(run(FOUND));
    var report =
        new ExploreReport(
            new Explorer.SearchResult(
                Optional.of(7L),
                Duration.ZERO,
                coverage,
                List.of(new Shrinker(FailureTest::run).shrink(run(FOUND)))));

    JsonNode json = new ObjectMapper().readTree(report.toJson());
    assertThat(json.path("passed").asBoolean(true)).isFalse();
    assertThat(json.path("schedules").asInt()).isEqualTo(1);
    assertThat(json.at("/failures/0/violations/0/name").asText()).isEqualTo("quorums-overlap");
    assertThat(List.of(report.toTable(), report.toHtml()))
        .allMatch(text -> text.contains("The story of move; " + ELECTION));
    assertThat(report.toTable())
        .contains("lockstep lab explore --schedule 'move; " + ELECTION + "'");
  }

  @Test
  void repeatedMissedAndInconclusiveRunsAreNoSchedules() {
    var coverage = new Coverage();
    coverage.add(passed(FOUND, Optional.empty()));
    coverage.add(passed(FOUND, Optional.empty()));
    coverage.add(passed(Schedule.clean(Operation.MOVE), Optional.empty()));
    var verdict = new Explorer.SearchResult(Optional.of(7L), Duration.ZERO, coverage, List.of());
    assertThat(verdict.passed()).isTrue();

    coverage.add(passed(FOUND.withSide(List.of()), Optional.of("Too busy")));

    assertThat(coverage.schedules()).containsExactly(FOUND);
    assertThat(coverage.missed()).isEqualTo(1);
    assertThat(verdict.passed()).isFalse();
  }

  private static ScheduleResult passed(Schedule ran, Optional<String> blocker) {
    return new ScheduleResult(
        FOUND, ran, List.of(), List.of(), blocker, 1, 1, List.of(), List.of());
  }
}
