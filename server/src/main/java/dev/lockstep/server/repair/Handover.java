package dev.lockstep.server.repair;

import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.server.flow.Futures;
import dev.lockstep.server.inspect.Witnesses;
import dev.lockstep.server.raft.Replica;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Has a damaged leader hand its group to a follower that is sound, if there is one. */
final class Handover {
  private static final Duration RETRY_PAUSE = Duration.ofSeconds(1);

  private final Witnesses witnesses;
  private final Set<Replica> underWay = ConcurrentHashMap.newKeySet();

  Handover(Witnesses witnesses) {
    this.witnesses = witnesses;
  }

  /** With no such follower it goes on leading, so that one that returns can catch up. */
  void attempt(Replica damaged) {
    if (!damaged.leadership().isReady() || !underWay.add(damaged)) {
      return;
    }
    List<String> followers = damaged.leadership().followersInSync();
    var question = InspectCall.newBuilder().setGroup(damaged.group()).build();
    CompletableFuture<?> handed =
        witnesses
            .judge(
                damaged.group(), damaged.spec().placement(), witnesses.askAll(followers, question))
            .thenCompose(
                tally ->
                    followers.stream()
                        .filter(
                            member -> tally.hasAnswered(member) && tally.damageOf(member).isEmpty())
                        .findFirst()
                        .map(damaged.leadership()::transferTo)
                        .orElse(CompletableFuture.completedFuture(null)));
    Futures.onDone(
        handed.handle((done, failure) -> RETRY_PAUSE).thenCompose(Futures::after),
        (paused, failure) -> underWay.remove(damaged));
  }
}
