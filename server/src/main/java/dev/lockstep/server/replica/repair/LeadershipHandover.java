package dev.lockstep.server.replica.repair;

import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.concurrent.Futures;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Has a damaged leader hand its group to a follower that is sound, if there is one. */
final class LeadershipHandover {
  private static final Duration RETRY_PAUSE = Duration.ofSeconds(1);

  private final ReplicaVerifier verifier;
  private final Set<Replica> underWay = ConcurrentHashMap.newKeySet();

  LeadershipHandover(ReplicaVerifier verifier) {
    this.verifier = verifier;
  }

  /** With no such follower it goes on leading, so that one that returns can catch up. */
  void attempt(Replica damaged) {
    if (!damaged.leadership().isReady() || !underWay.add(damaged)) {
      return;
    }
    List<String> followers = damaged.leadership().followersInSync();
    var question = InspectCall.newBuilder().setGroup(damaged.group()).build();
    CompletableFuture<?> handed =
        verifier
            .judge(
                damaged.group(), damaged.spec().placement(), verifier.askAll(followers, question))
            .thenCompose(
                vote ->
                    followers.stream()
                        .filter(
                            member -> vote.hasAnswered(member) && vote.damageOf(member).isEmpty())
                        .findFirst()
                        .map(damaged.leadership()::transferTo)
                        .orElse(CompletableFuture.completedFuture(null)));
    Futures.onDone(
        handed.handle((done, failure) -> RETRY_PAUSE).thenCompose(Futures::after),
        (paused, failure) -> underWay.remove(damaged));
  }
}
