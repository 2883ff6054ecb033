package dev.lockstep.lab.explore.invariant;

import com.google.common.collect.Iterables;
import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.invariant.Invariant.Reporter;
import dev.lockstep.lab.journal.LogChange;
import dev.lockstep.lab.journal.Position;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What is stored, acknowledged and applied. */
final class ReplicationInvariants {
  private ReplicationInvariants() {}

  /** A replica may be deleted while its answer is on its way, and is not judged then. */
  static void answeredTooSoon(Event event, RaftModel model, Reporter found) {
    Vote.in(event).ifPresent(vote -> unsyncedVote(event, vote, model.group(vote.group()), found));
    if (event instanceof Event.Sent sent
        && sent.frame().getAppendAnswer().getResult() == AppendAnswer.Result.ACCEPTED
        && sent.call().getAppend().getEntriesCount() > 0) {
      unsyncedEntries(sent, model.group(sent.call().getAppend().getGroup()), found);
    }
  }

  private static void unsyncedVote(Event event, Vote vote, GroupModel group, Reporter found) {
    StoredLog log = group.logOf(event.member());
    long term = vote.ballot().term();
    boolean synced =
        log.term() > term || (log.term() == term && log.votedFor().equals(vote.candidate()));
    if (!synced && !group.wasDropped(event.member())) {
      found.add(
          "%s votes in term %s of %s, and has not synced it.", event.node(), term, group.name);
    }
  }

  private static void unsyncedEntries(Event.Sent sent, GroupModel group, Reporter found) {
    AppendCall call = sent.call().getAppend();
    int count = call.getEntriesCount();
    var last = new Position(call.getEntries(count - 1).getTerm(), call.getPreviousIndex() + count);
    StoredLog log = group.logOf(sent.member());
    // A later leader may have replaced them while the answer was on its way.
    if (log.term() <= call.getTerm() && !log.holds(last) && !group.wasDropped(sent.member())) {
      found.add("%s accepts %s of %s, and has not synced it.", sent.node(), last, group.name);
    }
  }

  static void mismatch(Event event, RaftModel model, Reporter found) {
    if (event instanceof Event.Synced synced) {
      for (LogChange.Put put : Iterables.filter(synced.changes(), LogChange.Put.class)) {
        GroupModel group = model.group(put.group());
        Position at = put.entry().position();
        if (!put.entry().equals(group.entries.get(at))) {
          found.add("%s stores a different %s of %s.", event.node(), at, group.name);
        }
      }
    }
  }

  /** The leader counted by its latest configuration, which may be any since the committed one. */
  static void appliedTooSoon(Event event, RaftModel model, Reporter found) {
    if (event instanceof Event.Applied applied) {
      GroupModel group = model.group(applied.group());
      Position at = applied.position();
      // Once a joint configuration has committed, the leader counts the new voters alone, unsynced.
      var committed =
          group.configurationAt(at.index() - 1).map(c -> c.toBuilder().clearOldVoters().build());
      var later = group.logs.values().stream().flatMap(log -> log.configurationsFrom(at.index()));
      Predicate<String> hasIt = member -> group.logOf(member).holds(at) || group.wasDropped(member);
      if (group.applications.count(at) == 1
          && Stream.concat(committed.stream(), later)
              .noneMatch(voters -> QuorumInvariants.isQuorum(voters, hasIt))) {
        found.add("%s applies %s of %s, which no quorum has synced.", event.node(), at, group.name);
      }
    }
  }

  static void secondHistory(Event event, RaftModel model, Reporter found) {
    if (event instanceof Event.Applied applied) {
      GroupModel group = model.group(applied.group());
      Position first = group.committed.get(applied.index());
      if (first != null && !first.equals(applied.position())) {
        found.add(
            "%s has two histories: %s applies %s, where %s was committed.",
            group.name, event.node(), applied.position(), first);
      }
    }
  }
}
