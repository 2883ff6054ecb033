package dev.lockstep.lab.explore.invariant;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.lab.journal.LogChange;
import dev.lockstep.lab.journal.LogEntry;
import dev.lockstep.lab.journal.Position;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** One Raft group, as its events so far show it. Of two that conflict, it keeps the first. */
public final class GroupModel {
  /** One member's vote in one term. */
  record Ballot(String voter, long term) {}

  final String name;
  final Map<String, StoredLog> logs = new TreeMap<>();
  final Set<String> leading = new HashSet<>();
  final NavigableMap<Long, String> leaders = new TreeMap<>();
  final Map<Ballot, String> votes = new HashMap<>();
  final Map<Position, LogEntry> entries = new HashMap<>();

  /** By index, what any replica has applied. */
  final NavigableMap<Long, Position> committed = new TreeMap<>();

  final NavigableMap<Long, Membership> committedConfigurations = new TreeMap<>();

  /** By member, the highest index that it has ever applied or installed. */
  final Map<String, Long> reached = new HashMap<>();

  /** How often each entry has been applied. */
  final Multiset<Position> applications = HashMultiset.create();

  private final Set<String> dropped = new HashSet<>();

  long highestEntryTerm;

  GroupModel(String name) {
    this.name = name;
  }

  void change(String member, LogChange change) {
    StoredLog log = logs.computeIfAbsent(member, first -> new StoredLog());
    if (change instanceof LogChange.Put put) {
      log.put(put.entry());
      entries.putIfAbsent(put.entry().position(), put.entry());
      highestEntryTerm = Math.max(highestEntryTerm, put.entry().position().term());
    } else if (change instanceof LogChange.Truncate truncate) {
      log.truncate(truncate.fromIndex());
    } else if (change instanceof LogChange.State state) {
      log.set(state);
      reached.merge(member, state.base().index(), Math::max);
    } else {
      logs.remove(member);
      dropped.add(member);
      // It may come back as a newcomer, which has forgotten its votes.
      votes.keySet().removeIf(ballot -> ballot.voter().equals(member));
    }
  }

  void applied(String member, Position position) {
    applications.add(position);
    reached.merge(member, position.index(), Math::max);
    if (committed.putIfAbsent(position.index(), position) == null) {
      entry(position)
          .flatMap(LogEntry::configuration)
          .ifPresent(voters -> committedConfigurations.put(position.index(), voters));
    }
  }

  /** Empty if no journal has ever held it. */
  public Optional<LogEntry> entry(Position position) {
    return Optional.ofNullable(entries.get(position));
  }

  /** Whether any journal holds anything of the group. */
  public boolean isStored() {
    return !logs.isEmpty();
  }

  /** Whether some member lacks entries that all the others have purged. */
  public boolean hasMemberBehindOthersLogs() {
    return logs.values().stream()
        .anyMatch(
            behind ->
                logs.values().stream()
                    .allMatch(
                        other -> other == behind || other.base().index() > behind.last().index()));
  }

  /** Whether the member has deleted its replica, and has not been given another. */
  boolean wasDropped(String member) {
    return dropped.contains(member) && !logs.containsKey(member);
  }

  /** Whether the group has committed so many voters, with no change under way. */
  public boolean hasCommittedVoters(int count) {
    return configurationAt(Long.MAX_VALUE)
        .filter(voters -> voters.getVotersCount() == count && voters.getOldVotersCount() == 0)
        .isPresent();
  }

  boolean areLogsAlike() {
    return logs.values().stream().map(StoredLog::last).distinct().count() <= 1;
  }

  StoredLog logOf(String member) {
    return logs.getOrDefault(member, new StoredLog());
  }

  Optional<Membership> configurationAt(long index) {
    return Optional.ofNullable(committedConfigurations.floorEntry(index)).map(Map.Entry::getValue);
  }

  /** The one under which the log's member would stand for election. */
  Optional<Membership> latestConfigurationOf(StoredLog log) {
    return log.configurationsFrom(0).findFirst().or(() -> configurationAt(log.base().index()));
  }
}
