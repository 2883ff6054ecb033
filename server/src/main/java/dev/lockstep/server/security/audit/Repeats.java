package dev.lockstep.server.security.audit;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.math.IntMath;
import dev.lockstep.api.v1.AuditEvent;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Keeps a flood to a bounded number of lines. In each period the first few events of a kind get a
 * line each. The rest are counted, and get one line for each kind when the period ends.
 */
final class Repeats {
  /**
   * How many events get a line in one period.
   *
   * @param ofOrigin from one caller and address, so that its flood hides nobody else
   */
  record Limits(Duration period, int ofKind, int ofOrigin, int inAll) {}

  /** What events must have in common to be counted together. */
  record Kind(String caller, String source, String what) {
    private static final Kind ANY = new Kind("", "", "");

    private Kind origin() {
      return new Kind(caller, source, "");
    }
  }

  private record Counted(AuditEvent last, int count) {}

  private final Limits limits;
  private final Multiset<Kind> kinds = HashMultiset.create();
  private final Multiset<Kind> origins = HashMultiset.create();
  private final Map<Kind, Counted> counted = new LinkedHashMap<>();
  private Instant periodStart = Instant.EPOCH;

  Repeats(Limits limits) {
    this.limits = limits;
  }

  /**
   * Whether the event gets a line. If not, {@link #count} it. An origin takes no more lines than
   * are left, so that many floods at once leave some for a newcomer.
   */
  synchronized boolean admit(Kind kind) {
    return kinds.count(kind) < limits.ofKind()
        && origins.count(kind.origin())
            < Math.min(limits.ofOrigin(), limits.inAll() - origins.size())
        && kinds.add(kind)
        && origins.add(kind.origin());
  }

  /** For an admitted event that has come to nothing. Its origin stays charged. */
  synchronized void giveBack(Kind kind) {
    kinds.remove(kind);
  }

  /** Only kinds and origins that have had a line are kept apart, which bounds their number. */
  synchronized void count(Kind kind, AuditEvent event) {
    Kind under =
        kinds.contains(kind) ? kind : origins.contains(kind.origin()) ? kind.origin() : Kind.ANY;
    counted.merge(
        under,
        new Counted(event, 1),
        (earlier, next) -> new Counted(event, IntMath.saturatedAdd(earlier.count(), 1)));
  }

  /** The lines for what was counted, if the period is over. */
  synchronized List<AuditEvent> endPeriodIfDue(Instant now) {
    if (Duration.between(periodStart, now).abs().compareTo(limits.period()) < 0) {
      return List.of();
    }
    periodStart = now;
    return endPeriod();
  }

  synchronized List<AuditEvent> endPeriod() {
    List<AuditEvent> lines =
        counted.values().stream()
            .map(some -> some.last().toBuilder().setCount(some.count()).build())
            .toList();
    kinds.clear();
    origins.clear();
    counted.clear();
    return lines;
  }
}
