package dev.lockstep.lab.explore.invariant;

import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.event.LogChange;
import dev.lockstep.lab.explore.event.Position;
import dev.lockstep.lab.explore.invariant.Invariant.Breach;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What is stored, acknowledged and applied. */
final class Replication {
  private Replication() {}

  static Optional<Breach> answeredTooSoon(Event event, RaftModel model) {
    return Vote.in(event)
        .flatMap(vote -> unsyncedVote(event, vote, model))
        .or(() -> unsyncedEntries(event, model));
  }

  private static Optional<Breach> unsyncedVote(Event event, Vote vote, RaftModel model) {
    GroupModel group = model.group(vote.group());
    long term = vote.ballot().term();
    return logAtAnswer(group, event)
        .filter(
            log ->
                log.term() < term
                    || (log.term() == term && !log.votedFor().equals(vote.candidate())))
        .map(
            log ->
                Breach.of(
                    "%s votes in term %s of %s, and has not synced that vote.",
                    event.node(), term, group.name));
  }

  private static Optional<Breach> unsyncedEntries(Event event, RaftModel model) {
    if (!(event instanceof Event.Sent sent)
        || sent.frame().getAppendAnswer().getResult() != AppendAnswer.Result.ACCEPTED
        || sent.call().getAppend().getEntriesCount() == 0) {
      return Optional.empty();
    }
    AppendCall call = sent.call().getAppend();
    int count = call.getEntriesCount();
    var last = new Position(call.getEntries(count - 1).getTerm(), call.getPreviousIndex() + count);
    GroupModel group = model.group(call.getGroup());
    // A later leader may have replaced them while the answer was on its way.
    return logAtAnswer(group, event)
        .filter(log -> log.term() <= call.getTerm() && !log.holds(last))
        .map(
            log ->
                Breach.of(
                    "%s accepts %s of %s, and has not synced it.", event.node(), last, group.name));
  }

  /** Empty if the replica was deleted while its answer was on its way. */
  private static Optional<StoredLog> logAtAnswer(GroupModel group, Event answer) {
    return Optional.of(group.logOf(answer.member()))
        .filter(any -> !group.wasDropped(answer.member()));
  }

  static Optional<Breach> mismatch(Event event, RaftModel model) {
    if (event instanceof Event.Synced synced) {
      for (LogChange change : synced.changes()) {
        GroupModel group = model.group(change.group());
        if (change instanceof LogChange.Put put
            && !put.entry().equals(group.entries.get(put.entry().position()))) {
          return Optional.of(
              Breach.of(
                  "%s stores another %s of %s than was stored before.",
                  event.node(), put.entry().position(), group.name));
        }
      }
    }
    return Optional.empty();
  }

  /** The leader counted by its latest configuration, which may be any since the committed one. */
  static Optional<Breach> appliedTooSoon(Event event, RaftModel model) {
    if (!(event instanceof Event.Applied applied)) {
      return Optional.empty();
    }
    GroupModel group = model.group(applied.group());
    var position = new Position(applied.term(), applied.index());
    Predicate<String> hasIt =
        member -> group.logOf(member).holds(position) || group.wasDropped(member);
    boolean onQuorum =
        Stream.concat(
                group.configurationAt(applied.index() - 1).stream().map(Replication::onceCommitted),
                group.logs.values().stream()
                    .flatMap(log -> log.configurationsFrom(applied.index())))
            .anyMatch(voters -> Quorums.isQuorum(voters, hasIt));
    return Optional.of(position)
        .filter(any -> !onQuorum && group.applications.count(position) == 1)
        .map(
            any ->
                Breach.of(
                    "%s applies %s of %s, which no quorum has synced.",
                    event.node(), position, group.name));
  }

  /** Once a joint configuration has committed, the leader counts the new voters alone, unsynced. */
  private static Membership onceCommitted(Membership voters) {
    return voters.toBuilder().clearOldVoters().build();
  }

  static Optional<Breach> secondHistory(Event event, RaftModel model) {
    if (!(event instanceof Event.Applied applied)) {
      return Optional.empty();
    }
    GroupModel group = model.group(applied.group());
    var position = new Position(applied.term(), applied.index());
    return Optional.ofNullable(group.committed.get(applied.index()))
        .filter(first -> !first.equals(position))
        .map(
            first ->
                Breach.of(
                    "%s has two histories: %s applies %s, where %s was committed.",
                    group.name, event.node(), position, first));
  }
}
