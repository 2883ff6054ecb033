package dev.lockstep.server.membership;

import com.google.common.collect.Comparators;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.transport.Peer;
import dev.lockstep.server.transport.PeerTransport;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Transfers the leadership of every Raft group to another node before this one stops. */
record ControlledShutdown(
    Replicas replicas, PeerTransport transport, LeadershipTransfers transfers) {
  /** Well within the 30 s that Kubernetes and systemd allow by default. */
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  private static final Duration POLL_INTERVAL = Duration.ofMillis(10);

  /** A node that has just started takes seconds over its first calls, while it loads their code. */
  private static final Duration WARM_UP = Duration.ofMinutes(1);

  void run() {
    transport.announceLeaving();
    long deadline = System.nanoTime() + TIMEOUT.toNanos();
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
          String successor = Collections.max(candidates, Comparator.comparing(this::cappedUptime));
          anyLeft = true;
          transfers.tryBegin(replica, () -> replica.leadership().transferTo(successor));
        }
      }
      LockSupport.parkNanos(POLL_INTERVAL.toNanos());
    }
  }

  private Duration cappedUptime(String member) {
    return Comparators.min(WARM_UP, transport.peer(member).map(Peer::upFor).orElse(Duration.ZERO));
  }
}
