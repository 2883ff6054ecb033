package dev.lockstep.server.membership;

import com.google.common.collect.Sets;
import dev.lockstep.internal.peer.Holdings.Holding;
import dev.lockstep.server.storage.journal.LogPosition;
import dev.lockstep.statemachine.compaction.CompactionGate;
import java.util.Collections;
import java.util.Map;
import java.util.Set;

/** What the logs of a group, by member, say of the most that one of them can have forgotten. */
record LossBound(Map<String, Holding> answers) {
  /** As the longest log names them. The abstaining replica's own may name those of long ago. */
  Set<String> voters() {
    return CompactionGate.members(
        Collections.max(answers.values(), UncleanRecoveryPlan.LONGEST_LOG).getMembership());
  }

  Set<String> silentVoters() {
    return Sets.difference(voters(), answers.keySet());
  }

  long term() {
    return answers.values().stream().mapToLong(Holding::getTerm).max().orElseThrow();
  }

  /** A node that is about to join may be ahead of every voter, with entries that never commit. */
  LogPosition floor() {
    return Sets.intersection(voters(), answers.keySet()).stream()
        .map(answers::get)
        .max(UncleanRecoveryPlan.LONGEST_LOG)
        .map(longest -> new LogPosition(longest.getLastTerm(), longest.getLastIndex()))
        .orElse(LogPosition.ORIGIN);
  }
}
