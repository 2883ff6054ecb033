package dev.lockstep.server.membership;

import com.google.common.collect.Comparators;
import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.transport.Peer;
import dev.lockstep.server.transport.PeerTransport;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/** Transfers the leadership of every Raft group to another node before this one stops. */
record ControlledShutdown(
    Replicas replicas,
    PeerTransport transport,
    SuccessorCheck successors,
    LeadershipTransfers transfers) {
  /** Well within the 30 s that Kubernetes and systemd allow by default. */
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  /**
   * For so long it insists on a successor that could serve at once. Then any is better than none.
   */
  private static final Duration CHOOSING_TIME = Duration.ofSeconds(4);

  private static final Duration ASK_TIMEOUT = Duration.ofSeconds(2);

  private static final Duration POLL_INTERVAL = Duration.ofMillis(10);

  /** A node that has just started takes seconds over its first calls, while it loads their code. */
  private static final Duration WARM_UP = Duration.ofMinutes(1);

  void run() {
    transport.announceLeaving();
    long deadline = System.nanoTime() + TIMEOUT.toNanos();
    long choosingEnds = System.nanoTime() + CHOOSING_TIME.toNanos();
    // A node that has a backlog in one partition is likely to have one in the next.
    Multiset<String> refusals = ConcurrentHashMultiset.create();
    Comparator<String> preference =
        Comparator.comparing((String member) -> -refusals.count(member))
            .thenComparing(this::cappedUptime);
    boolean anyLeft = true;
    while (anyLeft && System.nanoTime() - deadline < 0) {
      anyLeft = false;
      for (Replica replica : replicas.all()) {
        while (transfers.isFull() && System.nanoTime() - deadline < 0) {
          LockSupport.parkNanos(POLL_INTERVAL.toNanos());
        }
        List<String> candidates =
            replica.isClosed() ? List.of() : LeadershipTransfers.candidates(replica, transport);
        if (!candidates.isEmpty()) {
          String successor = Collections.max(candidates, preference);
          anyLeft = true;
          transfers.tryBegin(
              replica,
              () ->
                  System.nanoTime() - choosingEnds < 0
                      ? transferIfReady(replica, successor, refusals)
                      : replica.leadership().transferTo(successor));
        }
      }
      LockSupport.parkNanos(POLL_INTERVAL.toNanos());
    }
  }

  private CompletableFuture<Void> transferIfReady(
      Replica leader, String successor, Multiset<String> refusals) {
    return Scheduler.orTimeout(successors.ask(successor, leader), ASK_TIMEOUT)
        .whenComplete((ready, failure) -> refusals.add(successor, failure == null ? 0 : 1))
        .thenCompose(ready -> leader.leadership().transferTo(successor));
  }

  private Duration cappedUptime(String member) {
    return Comparators.min(WARM_UP, transport.peer(member).map(Peer::upFor).orElse(Duration.ZERO));
  }
}
