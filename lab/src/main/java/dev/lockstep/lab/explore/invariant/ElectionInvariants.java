package dev.lockstep.lab.explore.invariant;

import static dev.lockstep.statemachine.metadata.MemberIds.nameOf;
import static java.util.Objects.requireNonNull;

import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.invariant.Invariant.Reporter;
import dev.lockstep.lab.journal.Position;

/** Who votes, and who comes to lead. The model has the first leader and vote of each term. */
final class ElectionInvariants {
  private ElectionInvariants() {}

  static void secondLeader(Event event, RaftModel model, Reporter found) {
    for (Event.Leads leads : RaftModel.leaderIn(event).stream().toList()) {
      GroupModel group = model.group(leads.group());
      String first = requireNonNull(group.leaders.get(leads.term()));
      if (!first.equals(leads.member())) {
        found.add(
            "%s and %s both lead %s in term %s.",
            nameOf(first), leads.node(), group.name, leads.term());
      }
    }
  }

  static void secondVote(Event event, RaftModel model, Reporter found) {
    for (Vote vote : Vote.in(event).stream().toList()) {
      GroupModel group = model.group(vote.group());
      String first = group.votes.getOrDefault(vote.ballot(), vote.candidate());
      if (!first.equals(vote.candidate())) {
        found.add(
            "%s votes for %s and for %s in term %s of %s.",
            event.node(),
            nameOf(first),
            nameOf(vote.candidate()),
            vote.ballot().term(),
            group.name);
      }
    }
  }

  static void incompleteLeader(Event event, RaftModel model, Reporter found) {
    if (event instanceof Event.Leads leads) {
      GroupModel group = model.group(leads.group());
      // One that has been succeeded need not have what its successor commits.
      if (leads.term() < group.highestEntryTerm || group.committed.isEmpty()) {
        return;
      }
      Position last = group.committed.lastEntry().getValue();
      if (last.term() < leads.term() && !group.logOf(leads.member()).holds(last)) {
        found.add(
            "%s leads %s in term %s without %s, which is committed.",
            leads.node(), group.name, leads.term(), last);
      }
    }
  }
}
