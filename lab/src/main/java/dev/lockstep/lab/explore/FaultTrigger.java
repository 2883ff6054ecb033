package dev.lockstep.lab.explore;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.lab.explore.schedule.Step;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/** Counts steps, and says when a schedule's next fault is due. Safe for many threads. */
final class FaultTrigger {
  /** Further occurrences of a step are mostly the probes' and the retries'. */
  private static final int OCCURRENCES = 2;

  private final Deque<Schedule.Injection> pending;
  private final Multiset<String> counts = HashMultiset.create();
  private final List<Step> steps = new ArrayList<>();
  private boolean armed;

  FaultTrigger(Schedule schedule) {
    pending = new ArrayDeque<>(schedule.injections());
  }

  synchronized void setArmed(boolean on) {
    armed = on;
  }

  synchronized boolean isArmed() {
    return armed;
  }

  synchronized boolean hasPending() {
    return !pending.isEmpty();
  }

  /** Since the last fault. */
  synchronized List<Step> steps() {
    return List.copyOf(steps);
  }

  /** Takes the names of one event. */
  synchronized Optional<Schedule.Injection> due(
      List<String> names, Optional<String> peer, List<String> running) {
    for (String name : armed ? names : List.<String>of()) {
      int occurrence = counts.add(name, 1) + 1;
      String numbered = occurrence == 1 ? name : name + " #" + occurrence;
      if (!pending.isEmpty() && pending.element().step().equals(numbered)) {
        counts.clear();
        steps.clear();
        return Optional.of(pending.remove());
      }
      // A frame that a node sent just before it crashed is no step of a running node.
      if (occurrence <= OCCURRENCES && running.contains(name.substring(0, name.indexOf(' ')))) {
        steps.add(new Step(numbered, peer, running));
      }
    }
    return Optional.empty();
  }
}
