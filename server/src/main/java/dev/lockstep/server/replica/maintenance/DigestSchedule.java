package dev.lockstep.server.replica.maintenance;

import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.concurrent.Futures;
import java.time.Duration;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/** Compares the replicas of the partitions that this node leads, an interval after they change. */
final class DigestSchedule {
  /** For each pass. Every comparison is a write, and thousands can fall due together. */
  private static final int MAX_AT_ONCE = 8;

  private record Waiting(long dueNanos, List<String> members) {}

  /** The last comparison: the entry that took its snapshot, and who did not take part. */
  private record Compared(long index, List<String> missing) {}

  private final ReplicaVerifier verifier;
  private final Routing routing;
  private final Duration interval;
  private final Consumer<Replica> afterComparison;
  private final Semaphore slots = new Semaphore(MAX_AT_ONCE);

  /** In the order in which they fall due. */
  private final Map<Replica, Waiting> waiting = new LinkedHashMap<>();

  private final Map<Replica, Compared> compared = new ConcurrentHashMap<>();

  DigestSchedule(
      ReplicaVerifier verifier,
      Routing routing,
      Duration interval,
      Consumer<Replica> afterComparison) {
    this.verifier = verifier;
    this.routing = routing;
    this.interval = interval;
    this.afterComparison = afterComparison;
  }

  void review(Replica leader, List<String> members) {
    // A log without a time has had elections only.
    if (members.size() > 1 && leader.state().progress().getTimeMs() > 0 && isOutdated(leader)) {
      Waiting earlier = waiting.get(leader);
      long due = earlier == null ? System.nanoTime() + interval.toNanos() : earlier.dueNanos();
      waiting.put(leader, new Waiting(due, members));
    } else {
      waiting.remove(leader);
    }
  }

  private boolean isOutdated(Replica leader) {
    Compared last = compared.get(leader);
    return last == null
        || leader.appliedIndex() > last.index()
        || last.missing().stream().anyMatch(routing::isUp);
  }

  void forget(Replica replica) {
    waiting.remove(replica);
    compared.remove(replica);
  }

  void startDue() {
    long now = System.nanoTime();
    Iterator<Map.Entry<Replica, Waiting>> line = waiting.entrySet().iterator();
    for (int started = 0; started < MAX_AT_ONCE && line.hasNext(); started++) {
      Map.Entry<Replica, Waiting> next = line.next();
      if (now - next.getValue().dueNanos() < 0 || !slots.tryAcquire()) {
        return;
      }
      compare(next.getKey(), next.getValue().members());
      line.remove();
    }
  }

  private void compare(Replica leader, List<String> members) {
    Futures.onDone(
        Futures.attempt(
            () -> verifier.compare(leader.group(), members, members, InspectCall.Depth.DIGEST)),
        (vote, failure) -> {
          slots.release();
          if (failure == null) {
            List<String> missing =
                members.stream().filter(member -> vote.voteOf(member).isEmpty()).toList();
            // The entry that took the snapshot is no reason to take another.
            vote.voteOf(leader.member())
                .ifPresent(own -> compared.put(leader, new Compared(own.getIndex() + 1, missing)));
          }
          afterComparison.accept(leader);
        });
  }
}
