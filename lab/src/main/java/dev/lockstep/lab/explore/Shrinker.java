package dev.lockstep.lab.explore;

import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.lab.support.Background;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Leaves parts out of a failing schedule for as long as it still fails in the same way. */
record Shrinker(Function<Schedule, ScheduleResult> runner) {
  /** The steps fix when the faults come, but not the rest of the timing. */
  private static final int ATTEMPTS = 3;

  Failure shrink(ScheduleResult found) {
    ScheduleResult simplest = found;
    for (Optional<ScheduleResult> next = simpler(found);
        next.isPresent();
        next = simpler(simplest)) {
      simplest = next.get();
    }
    return new Failure(found, simplest);
  }

  private Optional<ScheduleResult> simpler(ScheduleResult failing) {
    for (Schedule candidate : failing.ran().simplifications()) {
      List<ScheduleResult> attempts =
          Background.map("explore-shrink", Collections.nCopies(ATTEMPTS, candidate), runner);
      Optional<ScheduleResult> alike = attempts.stream().filter(failing::failsLike).findFirst();
      if (alike.isPresent()) {
        return alike;
      }
    }
    return Optional.empty();
  }
}
