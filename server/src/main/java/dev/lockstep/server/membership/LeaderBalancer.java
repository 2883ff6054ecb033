package dev.lockstep.server.membership;

import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.internal.peer.Testimony;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.LeaderWatch;
import dev.lockstep.server.cluster.Partition;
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
  private final LeaderWatch watch;
  private final PeerTransport transport;
  private final ReplicaVerifier verifier;
  private final LeadershipTransfers transfers;
  private final Duration returnDelay;

  /** Since when each group's preferred replica has been able to take over. */
  private final Map<Replica, Long> eligibleSinceNanos = new HashMap<>();

  LeaderBalancer(
      Cluster cluster,
      PeerTransport transport,
      ReplicaVerifier verifier,
      LeadershipTransfers transfers,
      Duration returnDelay) {
    watch = cluster.watchLed();
    this.transport = transport;
    this.verifier = verifier;
    this.transfers = transfers;
    this.returnDelay = returnDelay;
  }

  void review() {
    watch.visit(this::review, eligibleSinceNanos::remove);
  }

  /** Returns whether the leadership has yet to return to a node that is up. */
  private boolean review(Partition partition, Replica leader) {
    String preferred = partition.members().get(0);
    boolean wanted =
        !partition.isMoving()
            && !leader.member().equals(preferred)
            && !leader.leadership().isPinned()
            && transport.isUp(preferred);
    if (!wanted || !LeadershipTransfers.candidates(leader, transport).contains(preferred)) {
      eligibleSinceNanos.remove(leader);
      return wanted;
    }
    long now = System.nanoTime();
    long since = eligibleSinceNanos.computeIfAbsent(leader, first -> now);
    if (now - since >= returnDelay.toNanos()
        && transfers.tryBegin(leader, () -> transferIfHealthy(leader, preferred))) {
      // A failed attempt pauses writes, so the delay begins again after each.
      eligibleSinceNanos.remove(leader);
    }
    return true;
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
