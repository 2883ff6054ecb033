package dev.lockstep.lab.explore.invariant;

import com.google.errorprone.annotations.FormatMethod;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.support.Labels;
import java.util.ArrayList;
import java.util.Set;
import java.util.stream.Stream;

/** What must hold after every event. */
public enum Invariant {
  ONE_LEADER_A_TERM("Two replicas lead in one term", ElectionInvariants::secondLeader),
  ONE_VOTE_A_TERM("A replica votes for two candidates in one term", ElectionInvariants::secondVote),
  LEADER_COMPLETENESS("A new leader lacks a committed entry", ElectionInvariants::incompleteLeader),
  QUORUMS_OVERLAP("Two quorums in force have no member in common", QuorumInvariants::disjoint),
  DURABLE_BEFORE_ANSWER(
      "A vote or an entry is acknowledged before it is synced",
      ReplicationInvariants::answeredTooSoon),
  LOG_MATCHING(
      "Two logs have different entries under one term and index", ReplicationInvariants::mismatch),
  COMMITTED_ON_A_QUORUM(
      "An entry is applied that no quorum has synced", ReplicationInvariants::appliedTooSoon),
  COMMITTED_NEVER_CHANGES(
      "Two entries are applied at one index", ReplicationInvariants::secondHistory),
  COMPACTION_WAITS_FOR_ALL(
      "A step of compaction rests on a snapshot that a member has not reached",
      CompactionInvariants::pastTheGate);

  /** Takes what a check finds. */
  interface Reporter {
    void report(String detail, Set<String> side);

    @FormatMethod
    default void add(String format, Object... values) {
      report(String.format(format, values), Set.of());
    }
  }

  private interface Check {
    void apply(Event event, RaftModel model, Reporter found);
  }

  private final String description;

  @SuppressWarnings("ImmutableEnumChecker") // A pure function.
  private final Check check;

  Invariant(String description, Check check) {
    this.description = description;
    this.check = check;
  }

  public String description() {
    return description;
  }

  /** The model must have taken the event in. */
  Stream<Violation> check(Event event, RaftModel model) {
    var found = new ArrayList<Violation>();
    check.apply(event, model, (detail, side) -> found.add(new Violation(toString(), detail, side)));
    return found.stream().limit(1);
  }

  @Override
  public String toString() {
    return Labels.of(this);
  }
}
