package dev.lockstep.lab.explore.workload;

import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.event.GroupNames;
import dev.lockstep.lab.explore.event.LogEntry;
import dev.lockstep.lab.explore.event.Position;
import dev.lockstep.lab.explore.invariant.GroupModel;
import dev.lockstep.lab.explore.invariant.RaftModel;
import dev.lockstep.lab.explore.invariant.Violation;
import dev.lockstep.statemachine.metadata.GroupIds;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** What a schedule's events have shown so far. Safe for many threads. */
public final class Observations {
  private final GroupNames names = new GroupNames();
  private final RaftModel model = new RaftModel(names);
  private final Set<String> deletedSegments = new HashSet<>();
  private long events;

  public GroupNames names() {
    return names;
  }

  /** Takes the event in, and checks every invariant. */
  public synchronized List<Violation> observe(Event event) {
    events++;
    if (event instanceof Event.SegmentDeleted) {
      deletedSegments.add(event.node());
    }
    return model.observe(event);
  }

  public synchronized long eventCount() {
    return events;
  }

  public synchronized Optional<LogEntry> entryOf(Event.Applied applied) {
    return model.group(applied.group()).entry(new Position(applied.term(), applied.index()));
  }

  public synchronized boolean hasAnyLeader() {
    return model.hasAnyLeader();
  }

  public synchronized boolean areAllLogsAlike() {
    return model.areAllLogsAlike();
  }

  public synchronized boolean haveDeletedSegments(Collection<String> nodes) {
    return deletedSegments.containsAll(nodes);
  }

  public synchronized boolean ofGroup(long group, Predicate<GroupModel> question) {
    return question.test(model.group(group));
  }

  boolean ofMetadata(Predicate<GroupModel> question) {
    return ofGroup(GroupIds.METADATA, question);
  }
}
