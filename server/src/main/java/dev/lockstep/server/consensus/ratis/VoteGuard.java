package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.state.Abstention;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.server.consensus.Absence;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.Voters;
import dev.lockstep.server.storage.journal.Abstentions;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.LogPosition;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.List;
import java.util.Optional;

/**
 * What a replica may do while it may have forgotten what it acknowledged. Raft assumes that none
 * ever does, so such a replica must count towards no majority that its memory would have prevented.
 */
record VoteGuard(long group, GroupLog log, Abstentions abstentions, PeerTransport transport) {
  Optional<Abstention> abstention() {
    return abstentions.of(group);
  }

  /** Without its term, it could help a leader that it has already voted out. */
  boolean mayFollow() {
    return !transport.isAwaitingPeers() && abstention().map(Abstention::hasFloor).orElse(true);
  }

  boolean mayVoteFor(LogPosition candidate) {
    return !transport.isAwaitingPeers()
        && abstention()
            .map(known -> known.hasFloor() && candidate.compareTo(Abstentions.floorOf(known)) >= 0)
            .orElse(true);
  }

  boolean mayLead() {
    return !transport.isAwaitingPeers() && abstention().isEmpty();
  }

  /** For people. It is called blocked if only they can end it. */
  Optional<ReplicaHealth.Trouble> explain(Voters voters) {
    return abstention()
        .map(
            known -> {
              boolean rolledBack = known.getCause() == Abstention.Cause.ROLLBACK;
              String detail =
                  (rolledBack
                          ? "Its node runs on an older copy of its data directory"
                          : "Its node has dropped a last write that may have been acknowledged")
                      + ", so it does not vote until it has caught up.";
              return new ReplicaHealth.Trouble(
                  Damage.newBuilder().setDetail(detail).build(), obstacle(voters, rolledBack));
            });
  }

  private String obstacle(Voters voters, boolean rolledBack) {
    List<String> down =
        voters.all().stream()
            .filter(voter -> !transport.isUp(voter))
            .map(MemberIds::nameOf)
            .toList();
    String otherwise = ", or accept the loss with 'lockstep cluster recover'.";
    if (!down.isEmpty()) {
      boolean lost = voters.all().stream().anyMatch(voter -> Absence.mayBeLost(voter, transport));
      return "Bring back " + String.join(", ", down) + (lost ? otherwise : ".");
    }
    return rolledBack && voters.all().size() == 1
        ? "There is no other replica. Start the node on its latest directory" + otherwise
        : "";
  }

  /** Ends the abstention once the log has caught up. */
  void review() {
    if (!abstentions.isEmpty()) {
      long durable = log.durableIndex();
      abstentions.releaseIfReached(group, new LogPosition(log.termAt(durable), durable));
    }
  }
}
