package dev.lockstep.lab.explore.invariant;

import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.event.Position;
import dev.lockstep.lab.explore.invariant.Invariant.Breach;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.Optional;
import java.util.stream.Stream;

/** Whether compaction waits for every member, judged by what they did and not by what they said. */
final class Compactions {
  private Compactions() {}

  static Optional<Breach> pastTheGate(Event event, RaftModel model) {
    if (!(event instanceof Event.Applied applied)) {
      return Optional.empty();
    }
    GroupModel group = model.group(applied.group());
    return group.entry(new Position(applied.term(), applied.index())).stream()
        .flatMap(entry -> entry.operations().stream())
        .flatMap(operation -> operation.getCompact().getAcknowledgementsList().stream())
        .map(acknowledgement -> acknowledgement.getSnapshot().getIndex())
        .flatMap(snapshot -> behind(group, snapshot))
        .findFirst();
  }

  private static Stream<Breach> behind(GroupModel group, long snapshot) {
    return group.configurationAt(snapshot).stream()
        .flatMap(
            voters ->
                Stream.concat(voters.getVotersList().stream(), voters.getOldVotersList().stream()))
        // A replica may answer for an entry just before it is seen to have applied it.
        .filter(member -> group.reached.getOrDefault(member, 0L) < snapshot - 1)
        .map(
            member ->
                Breach.of(
                    "%s is compacted on the snapshot at entry %s, which %s has not reached.",
                    group.name, snapshot, MemberIds.nameOf(member)));
  }
}
