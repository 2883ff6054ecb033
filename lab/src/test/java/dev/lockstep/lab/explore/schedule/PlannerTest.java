package dev.lockstep.lab.explore.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.operation.Operation;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PlannerTest {
  private static final List<Step> STEPS =
      List.of(
          new Step("n2 syncs orders/0 records", Optional.empty(), InProcessCluster.SEEDS),
          new Step("n2 sends n3 take-over", Optional.of("n3"), InProcessCluster.SEEDS),
          new Step("n3 leads orders/0 #2", Optional.empty(), InProcessCluster.NODES));

  @Test
  void everyStepGetsEveryFaultOnceAndFirstThoseThatInterruptIt() {
    List<Schedule.Injection> drawn =
        drawAll(1).stream().map(schedule -> schedule.injections().get(0)).toList();

    assertThat(drawn.subList(0, STEPS.size()))
        .extracting(Schedule.Injection::step)
        .doesNotHaveDuplicates();
    for (Step step : STEPS) {
      assertThat(drawn)
          .filteredOn(injection -> injection.step().equals(step.name()))
          .extracting(Schedule.Injection::fault)
          .containsExactlyInAnyOrderElementsOf(Fault.among(step.running()))
          .isSortedAccordingTo(Comparator.comparing(fault -> !fault.interrupts(step)));
    }
  }

  @Test
  void anOperationThatIsCancelledIsSoAtEveryStep() {
    var planner = new Planner(Operation.CANCELLED_MOVE, STEPS, 1);

    assertThat(
            Stream.generate(planner::next).takeWhile(Optional::isPresent).flatMap(Optional::stream))
        .allMatch(schedule -> Schedule.parse(schedule.toString()).equals(schedule))
        .map(schedule -> schedule.injections().get(0).toString())
        .containsExactlyInAnyOrderElementsOf(
            STEPS.stream().map(step -> "cancel at " + step.name()).toList());
  }

  @Test
  void theSeedFixesTheOrderAndTheSplits() {
    assertThat(drawAll(1))
        .isEqualTo(drawAll(1))
        .isNotEqualTo(drawAll(2))
        .anyMatch(schedule -> !schedule.side().isEmpty());
  }

  @Test
  void aSecondFaultAimsAtWhatFollowedTheFirst() {
    var planner = new Planner(Operation.MOVE, STEPS, 1);
    Schedule first = planner.next().orElseThrow();
    planner.learn(
        first,
        List.of(new Step("n1 sends n3 orders/0 vote", Optional.of("n3"), InProcessCluster.SEEDS)));

    assertThat(Stream.generate(planner::next).limit(3).flatMap(Optional::stream))
        .filteredOn(schedule -> schedule.injections().size() == 2)
        .singleElement()
        .satisfies(
            pair -> {
              assertThat(pair.injections()).startsWith(first.injections().get(0));
              assertThat(pair.injections().get(1).step()).isEqualTo("n1 sends n3 orders/0 vote");
              assertThat(Schedule.parse(pair.toString())).isEqualTo(pair);
            });
  }

  @Test
  void everyScheduleCanBeReadFromItsText() {
    assertThat(drawAll(1))
        .allMatch(schedule -> Schedule.parse(schedule.toString()).equals(schedule));
  }

  @Test
  void aTextThatIsNoScheduleIsRefusedWithItsWrongPart() {
    assertThatThrownBy(() -> Schedule.parse("moove"))
        .hasMessageContainingAll("moove", "leader-transfer");
    assertThatThrownBy(() -> Schedule.parse("move; crash n9 at n1 leads metadata"))
        .hasMessageContaining("crash n9");
    assertThatThrownBy(() -> Schedule.parse("move; split n1"))
        .hasMessageContaining("after a fault");
  }

  private static List<Schedule> drawAll(long seed) {
    var planner = new Planner(Operation.MOVE, STEPS, seed);
    return Stream.generate(planner::next)
        .takeWhile(Optional::isPresent)
        .flatMap(Optional::stream)
        .toList();
  }
}
