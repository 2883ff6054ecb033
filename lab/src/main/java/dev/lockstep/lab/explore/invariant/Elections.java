package dev.lockstep.lab.explore.invariant;

import static dev.lockstep.statemachine.metadata.MemberIds.nameOf;

import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.invariant.Invariant.Breach;
import java.util.Optional;

/** Who votes, and who comes to lead. */
final class Elections {
  private Elections() {}

  static Optional<Breach> secondLeader(Event event, RaftModel model) {
    return RaftModel.leaderIn(event)
        .flatMap(
            leads -> {
              GroupModel group = model.group(leads.group());
              return Optional.ofNullable(group.leaders.get(leads.term()))
                  .filter(first -> !first.equals(leads.member()))
                  .map(
                      first ->
                          Breach.of(
                              "%s and %s both lead %s in term %s.",
                              nameOf(first), leads.node(), group.name, leads.term()));
            });
  }

  static Optional<Breach> secondVote(Event event, RaftModel model) {
    return Vote.in(event)
        .flatMap(
            vote -> {
              GroupModel group = model.group(vote.group());
              return Optional.ofNullable(group.votes.get(vote.ballot()))
                  .filter(first -> !first.equals(vote.candidate()))
                  .map(
                      first ->
                          Breach.of(
                              "%s votes for %s and for %s in term %s of %s.",
                              event.node(),
                              nameOf(first),
                              nameOf(vote.candidate()),
                              vote.ballot().term(),
                              group.name));
            });
  }

  static Optional<Breach> incompleteLeader(Event event, RaftModel model) {
    if (!(event instanceof Event.Leads leads)) {
      return Optional.empty();
    }
    GroupModel group = model.group(leads.group());
    // One that has been succeeded need not have what its successor commits.
    if (leads.term() < group.highestEntryTerm || group.committed.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(group.committed.lastEntry().getValue())
        .filter(last -> last.term() < leads.term() && !group.logOf(leads.member()).holds(last))
        .map(
            last ->
                Breach.of(
                    "%s leads %s in term %s without %s, which is committed.",
                    leads.node(), group.name, leads.term(), last));
  }
}
