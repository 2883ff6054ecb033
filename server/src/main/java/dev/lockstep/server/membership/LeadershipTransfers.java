package dev.lockstep.server.membership;

import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.transport.PeerTransport;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The leadership transfers that this node has begun by choice: one for each group, and few at once.
 */
final class LeadershipTransfers {
  /** Each is an election, and pauses its writes until that is over. */
  private static final int MAX_IN_FLIGHT = 64;

  private final Set<Replica> inFlight = ConcurrentHashMap.newKeySet();

  /**
   * The followers that can take over, in the order of preference; none unless the replica leads.
   */
  static List<String> candidates(Replica replica, PeerTransport transport) {
    List<String> inSync = replica.leadership().followersInSync();
    return replica.spec().placement().stream()
        .filter(member -> inSync.contains(member) && !transport.conditionOf(member).getLeaving())
        .toList();
  }

  boolean isFull() {
    return inFlight.size() >= MAX_IN_FLIGHT;
  }

  boolean tryBegin(Replica leader, Callable<CompletableFuture<Void>> transfer) {
    if (isFull() || !inFlight.add(leader)) {
      return false;
    }
    Futures.onDone(Futures.attempt(transfer), (done, failure) -> inFlight.remove(leader));
    return true;
  }
}
