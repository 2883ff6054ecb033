package dev.lockstep.lab.explore.invariant;

import com.google.errorprone.annotations.FormatMethod;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.host.Labels;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** What must hold after every event. */
public enum Invariant {
  ONE_LEADER_A_TERM("Two replicas lead in one term", Elections::secondLeader),
  ONE_VOTE_A_TERM("A replica votes for two candidates in one term", Elections::secondVote),
  LEADER_COMPLETENESS("A new leader lacks a committed entry", Elections::incompleteLeader),
  QUORUMS_OVERLAP("Two quorums in force have no member in common", Quorums::disjoint),
  DURABLE_BEFORE_ANSWER(
      "A vote or an entry is acknowledged before it is synced", Replication::answeredTooSoon),
  LOG_MATCHING("Two logs hold different entries under one term and index", Replication::mismatch),
  COMMITTED_ON_A_QUORUM(
      "An entry is applied that no quorum has synced", Replication::appliedTooSoon),
  COMMITTED_NEVER_CHANGES("Two entries are applied at one index", Replication::secondHistory),
  COMPACTION_WAITS_FOR_ALL(
      "A step of compaction rests on a snapshot that a member has not reached",
      Compactions::pastTheGate);

  /** Something is wrong; see {@link Violation}. */
  record Breach(String detail, Set<String> side) {
    @FormatMethod
    static Breach of(String format, Object... values) {
      return new Breach(String.format(format, values), Set.of());
    }
  }

  private final String description;

  @SuppressWarnings("ImmutableEnumChecker") // A pure function.
  private final BiFunction<Event, RaftModel, Optional<Breach>> check;

  Invariant(String description, BiFunction<Event, RaftModel, Optional<Breach>> check) {
    this.description = description;
    this.check = check;
  }

  public String description() {
    return description;
  }

  /** The model must have taken the event in. */
  Stream<Violation> check(Event event, RaftModel model) {
    return check.apply(event, model).stream()
        .map(found -> new Violation(toString(), found.detail(), found.side()));
  }

  @Override
  public String toString() {
    return Labels.of(this);
  }
}
