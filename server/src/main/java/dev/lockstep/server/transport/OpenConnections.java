package dev.lockstep.server.transport;

import dev.lockstep.server.runtime.concurrent.Futures;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The connections of a node. All those with one member are with one run of it, so that two nodes on
 * copies of one directory cannot both be that member.
 */
final class OpenConnections {
  /** A connection of an earlier run stood in the way of this one. */
  private record Conflict(long runId, Connection existing, long pings, long sinceNanos) {}

  private final Set<Connection> open = ConcurrentHashMap.newKeySet();
  private final Map<String, Conflict> conflicts = new HashMap<>();
  private final Duration failureTimeout;

  OpenConnections(Duration failureTimeout) {
    this.failureTimeout = failureTimeout;
  }

  List<Connection> all() {
    return List.copyOf(open);
  }

  /** False, and nothing is added, if another run of the member is connected. */
  synchronized boolean add(Connection connection) {
    if (ofOtherRun(connection.member(), connection.runId()).isPresent()) {
      return false;
    }
    open.add(connection);
    Futures.onDone(connection.closed(), (reason, none) -> open.remove(connection));
    return true;
  }

  Optional<Connection> ofOtherRun(String member, long runId) {
    return open.stream()
        .filter(other -> other.member().equals(member) && other.runId() != runId)
        .findFirst();
  }

  /**
   * Whether another run has gone on pinging since this one first called. Until then it may be one
   * that has lost power, and whose connections have yet to time out.
   */
  synchronized boolean isDuplicate(String member, long runId) {
    Conflict known = conflicts.get(member);
    long now = System.nanoTime();
    if (known != null && known.runId() == runId && open.contains(known.existing())) {
      return now - known.sinceNanos() > 2 * failureTimeout.toNanos()
          && known.existing().pings() - known.pings() >= PeerTransport.PINGS_PER_TIMEOUT;
    }
    conflicts.remove(member);
    ofOtherRun(member, runId)
        .ifPresent(other -> conflicts.put(member, new Conflict(runId, other, other.pings(), now)));
    return false;
  }
}
