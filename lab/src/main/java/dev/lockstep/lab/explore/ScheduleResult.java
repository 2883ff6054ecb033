package dev.lockstep.lab.explore;

import dev.lockstep.lab.explore.invariant.Violation;
import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.lab.explore.schedule.Step;
import java.util.List;
import java.util.Optional;

/**
 * What came of one schedule.
 *
 * @param ran the schedule as far as its steps came up, and its faults took effect
 * @param steps those after the last fault, or of the whole operation if there was none
 * @param violations the first of each invariant and checker that failed
 * @param blocker why the lab cannot tell whether it passed
 */
public record ScheduleResult(
    Schedule planned,
    Schedule ran,
    List<Step> steps,
    List<Violation> violations,
    Optional<String> blocker,
    long events,
    long acknowledged,
    List<String> story,
    List<String> trace) {

  public boolean failed() {
    return !violations.isEmpty();
  }

  boolean failsLike(ScheduleResult other) {
    return violations.stream()
        .anyMatch(
            own -> other.violations.stream().anyMatch(theirs -> theirs.name().equals(own.name())));
  }
}
