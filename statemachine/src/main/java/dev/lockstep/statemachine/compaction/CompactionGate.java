package dev.lockstep.statemachine.compaction;

import dev.lockstep.internal.state.Acknowledgement;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Snapshot;
import java.util.List;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;

/** No record is compacted away until every member has acknowledged the same snapshot. */
public interface CompactionGate {
  /** The real gate. Tests substitute broken ones, to show that their checks catch those. */
  CompactionGate EVERY_MEMBER =
      (snapshot, acknowledgements, membership) -> {
        SortedSet<String> missing = members(membership);
        if (missing.isEmpty()) {
          return Optional.of("The group's members are not known yet.");
        }
        acknowledgements.stream()
            .filter(acknowledgement -> acknowledgement.getSnapshot().equals(snapshot))
            .forEach(acknowledgement -> missing.remove(acknowledgement.getMember()));
        return missing.isEmpty()
            ? Optional.empty()
            : Optional.of(
                "The snapshot at entry %s lacks the acknowledgement of %s."
                    .formatted(snapshot.getIndex(), String.join(", ", missing)));
      };

  /** Why a round on the snapshot may not run; empty if it may. */
  Optional<String> refusalReason(
      Snapshot snapshot, List<Acknowledgement> acknowledgements, Membership membership);

  /** In a joint configuration, both the old and the new voters. */
  static SortedSet<String> members(Membership membership) {
    var members = new TreeSet<>(membership.getVotersList());
    members.addAll(membership.getOldVotersList());
    return members;
  }
}
