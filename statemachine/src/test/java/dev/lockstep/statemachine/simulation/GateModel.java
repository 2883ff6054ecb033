package dev.lockstep.statemachine.simulation;

import dev.lockstep.internal.state.Acknowledgement;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Snapshot;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Who has really acknowledged what, kept apart from anything that the state machine believes. */
final class GateModel {
  private final Map<Snapshot, Set<String>> acknowledgedBy = new HashMap<>();
  private Membership membership = Membership.getDefaultInstance();
  private long membershipIndex;

  void noteMembership(Membership committed, long index) {
    if (!committed.equals(membership)) {
      membership = committed;
      membershipIndex = index;
    }
  }

  void noteGiven(Acknowledgement given) {
    acknowledgedBy
        .computeIfAbsent(given.getSnapshot(), first -> new HashSet<>())
        .add(given.getMember());
  }

  Membership membership() {
    return membership;
  }

  Set<String> members() {
    var members = new TreeSet<>(membership.getOldVotersList());
    members.addAll(membership.getVotersList());
    return members;
  }

  /** Whether every member holds the snapshot, and none has come or gone since it was taken. */
  boolean isOpenFor(Snapshot snapshot) {
    return snapshot.getIndex() >= membershipIndex
        && acknowledgedBy.getOrDefault(snapshot, Set.of()).containsAll(members());
  }
}
