package dev.lockstep.server.membership;

import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.LeaderWatch;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.transport.PeerTransport;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Returns the leadership of each partition to its preferred replica, once that is ready for it. */
final class LeaderBalancer {
  /** While thousands wait for a node, each is looked at less often. */
  private static final Duration PAUSE_PER_WAITING = Duration.ofMillis(1);

  /** Since when a preferred replica has been able to take over, and how many were before it. */
  private record Eligible(long sinceNanos, int rank) {}

  private final LeaderWatch watch;
  private final PeerTransport transport;
  private final SuccessorCheck successors;
  private final LeadershipTransfers transfers;
  private final Duration returnDelay;

  private final Map<Replica, Eligible> eligible = new HashMap<>();

  private long nextPassNanos = System.nanoTime();
  private int waiting;
  private boolean heldBack;

  LeaderBalancer(
      Cluster cluster,
      PeerTransport transport,
      SuccessorCheck successors,
      LeadershipTransfers transfers,
      Duration returnDelay) {
    watch = cluster.watchLed();
    this.transport = transport;
    this.successors = successors;
    this.transfers = transfers;
    this.returnDelay = returnDelay;
  }

  void review() {
    long now = System.nanoTime();
    if (now - nextPassNanos < 0) {
      return;
    }
    waiting = 0;
    heldBack = false;
    watch.visit(this::review, eligible::remove);
    nextPassNanos = now + (heldBack ? 0 : waiting * PAUSE_PER_WAITING.toNanos());
  }

  /** Returns whether the leadership has yet to return to a node that is up. */
  private boolean review(Partition partition, Replica leader) {
    String preferred = partition.members().get(0);
    boolean wanted =
        !partition.isMoving()
            && !leader.member().equals(preferred)
            && !leader.leadership().isPinned()
            && transport.isUp(preferred);
    waiting += wanted ? 1 : 0;
    if (!wanted || !LeadershipTransfers.candidates(leader, transport).contains(preferred)) {
      eligible.remove(leader);
      return wanted;
    }
    long now = System.nanoTime();
    Eligible own = eligible.computeIfAbsent(leader, first -> new Eligible(now, eligible.size()));
    Duration delay =
        transport.conditionOf(preferred).getWarmingUp()
            ? WarmUp.delayOf(own.rank(), returnDelay)
            : returnDelay;
    if (Duration.ofNanos(now - own.sinceNanos()).compareTo(delay) < 0) {
      return true;
    }
    if (transfers.tryBegin(leader, () -> transferIfReady(leader, preferred))) {
      // A failed attempt pauses writes, so the delay begins again after each.
      eligible.remove(leader);
    } else {
      heldBack = true;
    }
    return true;
  }

  private CompletableFuture<Void> transferIfReady(Replica leader, String to) {
    return successors.ask(to, leader).thenCompose(ready -> leader.leadership().transferTo(to));
  }
}
