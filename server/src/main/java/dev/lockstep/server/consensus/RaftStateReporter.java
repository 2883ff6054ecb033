package dev.lockstep.server.consensus;

import dev.lockstep.internal.peer.Holdings;
import dev.lockstep.internal.peer.Holdings.Holding;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.storage.journal.LogPosition;
import java.util.Collection;
import java.util.Optional;

/**
 * The Raft state of this node's replicas, for one that abstains and for {@code cluster recover}.
 */
final class RaftStateReporter {
  private RaftStateReporter() {}

  static Holdings of(Replicas replicas, Collection<GroupSpec> specs, Journal journal) {
    Holdings.Builder holdings =
        Holdings.newBuilder().setAbstainsInOthers(replicas.abstentions().coversNewGroups());
    for (GroupSpec spec : specs) {
      GroupLog log = journal.log(spec.group());
      LogPosition last = log.last();
      Holding.Builder holding =
          Holding.newBuilder()
              .setGroup(spec.group())
              .setTerm(log.vote().term())
              .setLastTerm(last.term())
              .setLastIndex(last.index())
              .setAbstains(replicas.abstentions().of(spec.group()).isPresent());
      Optional<Replica> open = replicas.get(spec.group()).filter(replica -> !replica.isClosed());
      if (open.isPresent()) {
        holdings.addHoldings(
            holding
                .setTerm(open.get().term())
                .setMembership(open.get().membership())
                .setEndOffset(
                    open.get().partitionLog().map(own -> own.head().getEndOffset()).orElse(0L)));
      } else {
        holdings.addClosed(holding.setMembership(lastMembership(log, spec)));
      }
    }
    return holdings.build();
  }

  private static Membership lastMembership(GroupLog log, GroupSpec spec) {
    for (long index = log.lastIndex(); index > log.base().index(); index--) {
      if (log.isConfiguration(index)) {
        Optional<Membership> found = log.read(index).map(Voters::membershipOf);
        if (found.isPresent()) {
          return found.get();
        }
      }
    }
    return Membership.newBuilder().addAllVoters(spec.placement()).build();
  }
}
