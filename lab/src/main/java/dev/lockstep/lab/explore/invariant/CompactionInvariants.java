package dev.lockstep.lab.explore.invariant;

import com.google.common.collect.Iterables;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.invariant.Invariant.Reporter;
import dev.lockstep.statemachine.metadata.MemberIds;

/** Whether compaction waits for every member, judged by what they did and not by what they said. */
final class CompactionInvariants {
  private CompactionInvariants() {}

  static void pastTheGate(Event event, RaftModel model, Reporter found) {
    if (event instanceof Event.Applied applied) {
      model.entryOf(applied).stream()
          .flatMap(entry -> entry.operations().stream())
          .flatMap(operation -> operation.getCompact().getAcknowledgementsList().stream())
          .forEach(ack -> check(model.group(applied.group()), ack.getSnapshot().getIndex(), found));
    }
  }

  private static void check(GroupModel group, long snapshot, Reporter found) {
    Membership voters = group.configurationAt(snapshot).orElse(Membership.getDefaultInstance());
    for (String member : Iterables.concat(voters.getVotersList(), voters.getOldVotersList())) {
      // A replica may answer for an entry just before it is seen to have applied it.
      if (group.reached.getOrDefault(member, 0L) < snapshot - 1) {
        found.add(
            "%s is compacted on the snapshot at entry %s, which %s has not reached.",
            group.name, snapshot, MemberIds.nameOf(member));
      }
    }
  }
}
