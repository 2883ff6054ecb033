package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.consensus.Proposer.Decision;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;

/** The entries that a leader has appended and not yet applied, in the order of the log. */
final class InFlightEntries {
  private record Appended(long term, long index, List<Proposal> proposals) {}

  private final Queue<Appended> entries = new ArrayDeque<>(2);

  int size() {
    return entries.size();
  }

  boolean isEmpty() {
    return entries.isEmpty();
  }

  long firstDeadline() {
    return entries.element().proposals().get(0).deadline();
  }

  void add(long term, long index, List<Proposal> proposals) {
    entries.add(new Appended(term, index, proposals));
  }

  /** A term and an index name one entry, so only such a match gets the verdicts. */
  void applied(long term, long index, List<Verdict> verdicts) {
    while (!entries.isEmpty() && entries.element().index() <= index) {
      Appended entry = entries.remove();
      if (entry.term() != term || entry.index() != index) {
        abandon(entry);
        continue;
      }
      for (int i = 0; i < verdicts.size(); i++) {
        entry.proposals().get(i).result().complete(new Decision(verdicts.get(i), index));
      }
    }
  }

  /** Another leader may yet commit the others, or replace them. */
  void abandonAllBut(long term) {
    while (!entries.isEmpty() && entries.element().term() != term) {
      abandon(entries.remove());
    }
  }

  private static void abandon(Appended entry) {
    entry.proposals().forEach(proposal -> proposal.fail(ReplicaErrors.deposed()));
  }

  /** Their entries stay in flight. */
  void failOverdue(long now, Duration timeout) {
    for (Appended entry : entries) {
      for (Proposal proposal : entry.proposals()) {
        if (proposal.isOverdue(now) && !proposal.result().isDone()) {
          proposal.fail(ReplicaErrors.timedOut(timeout, /* logged= */ true));
        }
      }
    }
  }
}
