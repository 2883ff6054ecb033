package dev.lockstep.server.membership;

import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.internal.peer.Testimony;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.transport.PeerTransport;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Returns the leadership of each partition to its preferred replica, once that is back in sync. */
final class LeaderBalancer {
  private final Cluster cluster;
  private final PeerTransport transport;
  private final ReplicaVerifier verifier;
  private final LeadershipTransfers transfers;
  private final Duration returnDelay;

  /** Since when each group's preferred replica has been able to take over. */
  private Map<Long, Long> eligibleSinceNanos = Map.of();

  LeaderBalancer(
      Cluster cluster,
      PeerTransport transport,
      ReplicaVerifier verifier,
      LeadershipTransfers transfers,
      Duration returnDelay) {
    this.cluster = cluster;
    this.transport = transport;
    this.verifier = verifier;
    this.transfers = transfers;
    this.returnDelay = returnDelay;
  }

  void review() {
    long now = System.nanoTime();
    var stillEligible = new HashMap<Long, Long>();
    cluster.forEachLed(
        (partition, leader) -> {
          String preferred = partition.members().get(0);
          if (!partition.isMoving()
              && !leader.member().equals(preferred)
              && !leader.leadership().isPinned()
              && LeadershipTransfers.candidates(leader, transport).contains(preferred)) {
            long since = eligibleSinceNanos.getOrDefault(partition.id(), now);
            boolean due = Duration.ofNanos(now - since).compareTo(returnDelay) >= 0;
            // A failed attempt pauses writes, so the delay begins again after each.
            if (!(due && transfers.tryBegin(leader, () -> transferIfHealthy(leader, preferred)))) {
              stillEligible.put(partition.id(), since);
            }
          }
        });
    eligibleSinceNanos = stillEligible;
  }

  /** A damaged replica can be in sync, and would only transfer the leadership again. */
  private CompletableFuture<Void> transferIfHealthy(Replica leader, String to) {
    return verifier
        .inspect(List.of(to), InspectCall.newBuilder().setGroup(leader.group()))
        .all()
        .thenCompose(
            answers ->
                answers.values().stream().anyMatch(Testimony::hasDamage)
                    ? CompletableFuture.completedFuture(null)
                    : leader.leadership().transferTo(to));
  }
}
