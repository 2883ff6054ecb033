package dev.lockstep.server.replica.repair;

import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Transfers the leadership from a damaged replica to a healthy follower, if there is one. */
final class DamagedLeaderTransfer {
  private static final Duration RETRY_PAUSE = Duration.ofSeconds(1);

  private final ReplicaVerifier verifier;
  private final Set<Replica> inFlight = ConcurrentHashMap.newKeySet();

  DamagedLeaderTransfer(ReplicaVerifier verifier) {
    this.verifier = verifier;
  }

  /** With no such follower it goes on leading, so that one that returns can catch up. */
  void attempt(Replica damaged) {
    if (!damaged.leadership().isReady() || !inFlight.add(damaged)) {
      return;
    }
    List<String> followers = damaged.leadership().followersInSync();
    var answers = verifier.inspect(followers, InspectCall.newBuilder().setGroup(damaged.group()));
    CompletableFuture<?> transferred =
        verifier
            .vote(damaged.group(), damaged.spec().placement(), answers)
            .thenCompose(
                vote ->
                    followers.stream()
                        .filter(
                            member -> vote.hasAnswered(member) && vote.damageOf(member).isEmpty())
                        .findFirst()
                        .map(damaged.leadership()::transferTo)
                        .orElse(CompletableFuture.completedFuture(null)));
    Futures.onDone(
        transferred.handle((done, failure) -> RETRY_PAUSE).thenCompose(Scheduler::after),
        (paused, failure) -> inFlight.remove(damaged));
  }
}
