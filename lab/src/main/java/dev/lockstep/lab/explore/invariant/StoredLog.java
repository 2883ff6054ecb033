package dev.lockstep.lab.explore.invariant;

import dev.lockstep.internal.state.Membership;
import dev.lockstep.lab.journal.LogChange;
import dev.lockstep.lab.journal.LogEntry;
import dev.lockstep.lab.journal.Position;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** What one member's journal durably holds of one group. */
final class StoredLog {
  private final NavigableMap<Long, LogEntry> entries = new TreeMap<>();
  private Position base = Position.ORIGIN;
  private long term;
  private String votedFor = "";

  void put(LogEntry entry) {
    if (entry.position().index() > base.index()) {
      entries.put(entry.position().index(), entry);
    }
  }

  void truncate(long fromIndex) {
    entries.tailMap(fromIndex).clear();
  }

  void set(LogChange.State state) {
    base = state.base();
    term = state.term();
    votedFor = state.votedFor();
    entries.headMap(base.index(), /* inclusive= */ true).clear();
  }

  Position base() {
    return base;
  }

  Position last() {
    return entries.isEmpty() ? base : entries.lastEntry().getValue().position();
  }

  long term() {
    return term;
  }

  String votedFor() {
    return votedFor;
  }

  /** What was purged is in the replica's state. */
  boolean holds(Position position) {
    LogEntry entry = entries.get(position.index());
    return entry == null ? position.index() <= base.index() : entry.position().equals(position);
  }

  /** Those that are not purged, the latest first. */
  Stream<Membership> configurationsFrom(long index) {
    return entries.tailMap(index, /* inclusive= */ true).descendingMap().values().stream()
        .flatMap(entry -> entry.configuration().stream());
  }
}
