package dev.lockstep.lab.explore;

import dev.lockstep.lab.explore.operation.Operation;
import dev.lockstep.lab.explore.schedule.Schedule;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What a search has run, and what came of it. Safe for many threads. */
public final class Coverage {
  private final Set<Schedule> schedules = new LinkedHashSet<>();
  private final Map<Operation, Integer> steps = new EnumMap<>(Operation.class);
  private final List<ScheduleResult> failed = new ArrayList<>();
  private final List<ScheduleResult> inconclusive = new ArrayList<>();
  private int missed;
  private long events;
  private long acknowledged;

  synchronized void add(ScheduleResult result) {
    events += result.events();
    acknowledged += result.acknowledged();
    if (result.failed()) {
      failed.add(result);
    } else if (result.blocker().isPresent()) {
      inconclusive.add(result);
      return;
    }
    if (!result.ran().injections().isEmpty()) {
      schedules.add(result.ran());
    } else if (!result.planned().injections().isEmpty()) {
      missed++;
    } else if (!result.failed()) {
      steps.put(result.ran().operation(), result.steps().size());
    }
  }

  /** The distinct ones in which a fault took effect, and which passed or failed. */
  public synchronized List<Schedule> schedules() {
    return List.copyOf(schedules);
  }

  /** How many the clean run of each operation had. */
  public synchronized Map<Operation, Integer> steps() {
    return new EnumMap<>(steps);
  }

  /** Runs in which the step for the first fault did not come up. They were checked all the same. */
  public synchronized int missed() {
    return missed;
  }

  public synchronized long events() {
    return events;
  }

  public synchronized long acknowledged() {
    return acknowledged;
  }

  synchronized List<ScheduleResult> failed() {
    return List.copyOf(failed);
  }

  public synchronized List<ScheduleResult> inconclusive() {
    return List.copyOf(inconclusive);
  }

  synchronized List<ScheduleResult> takeInconclusive() {
    List<ScheduleResult> taken = inconclusive();
    inconclusive.clear();
    return taken;
  }
}
