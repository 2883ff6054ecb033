package dev.lockstep.lab.explore;

import com.google.common.base.Stopwatch;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.explore.invariant.Violation;
import dev.lockstep.lab.history.History;
import java.time.Duration;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The first violation of each name in one schedule. Safe for many threads. */
final class Violations {
  /** The others take a missing reading for a missing record. */
  private static final Set<Checker> WITHOUT_READINGS =
      EnumSet.of(
          Checker.DUPLICATE,
          Checker.OFFSET_CONFLICT,
          Checker.STALE_READ,
          Checker.REPLICAS_DIFFER,
          Checker.CRASH);

  /** A cluster that has gone wrong may never recover, and there is no more to learn from that. */
  private static final Duration TIME_FOR_CONSEQUENCES = Duration.ofSeconds(20);

  private final ScheduleLog log;
  private final Map<String, Violation> byName = new LinkedHashMap<>();
  private final Stopwatch sinceFirst = Stopwatch.createUnstarted();

  Violations(ScheduleLog log) {
    this.log = log;
  }

  /** Returns whether it is the first of its name. */
  synchronized boolean add(Violation violation) {
    if (byName.isEmpty()) {
      sinceFirst.start();
    }
    boolean first = byName.putIfAbsent(violation.name(), violation) == null;
    if (first) {
      log.add("VIOLATION of " + violation);
    }
    return first;
  }

  void check(History history, boolean audited) {
    for (Checker checker : audited ? EnumSet.allOf(Checker.class) : WITHOUT_READINGS) {
      checker.violations(history).stream()
          .limit(1)
          .forEach(detail -> add(new Violation(checker.toString(), detail)));
    }
  }

  synchronized boolean areConclusive() {
    return sinceFirst.elapsed().compareTo(TIME_FOR_CONSEQUENCES) > 0;
  }

  synchronized List<Violation> all() {
    return List.copyOf(byName.values());
  }
}
