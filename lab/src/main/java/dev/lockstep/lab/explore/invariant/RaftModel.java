package dev.lockstep.lab.explore.invariant;

import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.event.GroupNames;
import dev.lockstep.lab.journal.LogEntry;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** All Raft groups of a cluster, as its events so far show them. Safe for many threads. */
public final class RaftModel {
  private final GroupNames names = new GroupNames();
  private final Map<Long, GroupModel> groups = new HashMap<>();
  private final Set<String> lostDisks = new HashSet<>();
  private final Set<String> deletedSegments = new HashSet<>();
  private long events;

  public GroupNames names() {
    return names;
  }

  /** Takes the event in, and checks every invariant. */
  public synchronized List<Violation> observe(Event event) {
    events++;
    update(event);
    return Stream.of(Invariant.values()).flatMap(each -> each.check(event, this)).toList();
  }

  public synchronized long eventCount() {
    return events;
  }

  public synchronized Optional<LogEntry> entryOf(Event.Applied applied) {
    return group(applied.group()).entry(applied.position());
  }

  public synchronized boolean haveDeletedSegments(Collection<String> nodes) {
    return deletedSegments.containsAll(nodes);
  }

  public synchronized boolean ofGroup(long group, Predicate<GroupModel> question) {
    return question.test(group(group));
  }

  GroupModel group(long group) {
    return groups.computeIfAbsent(group, first -> new GroupModel(names.nameOf(group)));
  }

  public synchronized boolean hasAnyLeader() {
    return groups.values().stream().anyMatch(group -> !group.leading.isEmpty());
  }

  /** Whether each group's logs all end with the same entry. */
  public synchronized boolean areAllLogsAlike() {
    return groups.values().stream().allMatch(GroupModel::areLogsAlike);
  }

  boolean hasLostDisk(String member) {
    return lostDisks.contains(member);
  }

  /** An append shows who leads too, and may come before the replica's own event. */
  static Optional<Event.Leads> leaderIn(Event event) {
    if (event instanceof Event.Sent sent && sent.frame().hasAppend()) {
      AppendCall call = sent.frame().getAppend();
      return Optional.of(new Event.Leads(sent.member(), call.getGroup(), call.getTerm()));
    }
    return event instanceof Event.Leads leads && leads.term() > 0
        ? Optional.of(leads)
        : Optional.empty();
  }

  private void update(Event event) {
    leaderIn(event)
        .ifPresent(leads -> group(leads.group()).leaders.putIfAbsent(leads.term(), leads.member()));
    Vote.in(event)
        .ifPresent(vote -> group(vote.group()).votes.putIfAbsent(vote.ballot(), vote.candidate()));
    if (event instanceof Event.Synced synced) {
      synced.changes().forEach(change -> group(change.group()).change(synced.member(), change));
    } else if (event instanceof Event.Applied applied) {
      group(applied.group()).applied(applied.member(), applied.position());
    } else if (event instanceof Event.Leads leads) {
      if (leads.term() > 0) {
        group(leads.group()).leading.add(leads.member());
      } else {
        group(leads.group()).leading.remove(leads.member());
      }
    } else if (event instanceof Event.SegmentDeleted) {
      deletedSegments.add(event.node());
    } else if (event instanceof Event.Stopped stopped) {
      groups.values().forEach(group -> group.leading.remove(stopped.member()));
      if (stopped.diskLost()) {
        lostDisks.add(stopped.member());
      }
    }
  }
}
