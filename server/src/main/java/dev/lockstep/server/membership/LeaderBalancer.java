package dev.lockstep.server.membership;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Comparators;
import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.transport.Peer;
import dev.lockstep.server.transport.PeerTransport;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/** Gives up the lead by choice: to a preferred replica that is back, and before this node stops. */
final class LeaderBalancer {
  /** Well within the 30 s that Kubernetes and systemd allow by default. */
  private static final Duration HANDOVER_TIMEOUT = Duration.ofSeconds(10);

  private static final Duration HANDOVER_POLL = Duration.ofMillis(10);

  /** Each is an election, for which Ratis starts several threads. */
  private static final int MAX_AT_ONCE = 16;

  /** A node that has just started takes seconds over its first calls, while it loads their code. */
  private static final Duration WARM_UP = Duration.ofMinutes(1);

  private final Replicas replicas;
  private final PeerTransport transport;
  private final MetadataCache metadataCache;
  private final ReplicaVerifier verifier;
  private final Duration returnDelay;
  private final Set<Replica> underWay = ConcurrentHashMap.newKeySet();

  /** Since when each group's preferred replica has been fit to lead. */
  private Map<Long, Long> fitSinceNanos = Map.of();

  LeaderBalancer(
      Replicas replicas,
      PeerTransport transport,
      MetadataCache metadataCache,
      ReplicaVerifier verifier,
      Duration returnDelay) {
    this.replicas = replicas;
    this.transport = transport;
    this.metadataCache = metadataCache;
    this.verifier = verifier;
    this.returnDelay = returnDelay;
  }

  void returnToPreferred() {
    long now = System.nanoTime();
    var stillFit = new HashMap<Long, Long>();
    for (Partition partition : Partition.allOf(metadataCache.current())) {
      String preferred = partition.members().get(0);
      Optional<Replica> usurper =
          replicas
              .get(partition.id())
              .filter(own -> !partition.isMoving() && !own.member().equals(preferred))
              .filter(own -> own.leadership().isReady() && !own.leadership().isPinned())
              .filter(own -> successors(own).contains(preferred));
      if (usurper.isPresent()) {
        long since = fitSinceNanos.getOrDefault(partition.id(), now);
        boolean due = Duration.ofNanos(now - since).compareTo(returnDelay) >= 0;
        // A failed attempt holds up writes, so the delay begins again after each.
        if (!(due && begin(usurper.get(), () -> transferIfSound(usurper.get(), preferred)))) {
          stillFit.put(partition.id(), since);
        }
      }
    }
    fitSinceNanos = stillFit;
  }

  /** A damaged replica can be in sync, and would only hand the lead on again. */
  private CompletableFuture<?> transferIfSound(Replica leader, String to) {
    var question = InspectCall.newBuilder().setGroup(leader.group()).build();
    return requireNonNull(verifier.askAll(List.of(to), question).get(to))
        .thenCompose(
            testimony ->
                testimony.hasDamage()
                    ? CompletableFuture.completedFuture(null)
                    : leader.leadership().transferTo(to));
  }

  void handOverAll() {
    transport.announceLeaving();
    long deadline = System.nanoTime() + HANDOVER_TIMEOUT.toNanos();
    boolean anyLeft = true;
    while (anyLeft && System.nanoTime() - deadline < 0) {
      anyLeft = false;
      for (Replica replica : replicas.all()) {
        List<String> successors = replica.isClosed() ? List.of() : successors(replica);
        if (!successors.isEmpty()) {
          String warmest = Collections.max(successors, Comparator.comparing(this::warmth));
          anyLeft = true;
          begin(replica, () -> replica.leadership().transferTo(warmest));
        }
      }
      LockSupport.parkNanos(HANDOVER_POLL.toNanos());
    }
  }

  private Duration warmth(String member) {
    return Comparators.min(WARM_UP, transport.peer(member).map(Peer::upFor).orElse(Duration.ZERO));
  }

  /** In the order of preference; none unless the replica leads. */
  private List<String> successors(Replica replica) {
    List<String> inSync = replica.leadership().followersInSync();
    return replica.spec().placement().stream()
        .filter(member -> inSync.contains(member) && !transport.conditionOf(member).getLeaving())
        .toList();
  }

  private boolean begin(Replica leader, Supplier<CompletableFuture<?>> transfer) {
    if (underWay.size() >= MAX_AT_ONCE || !underWay.add(leader)) {
      return false;
    }
    Futures.onDone(
        Futures.attempt(() -> transfer.get().thenApply(done -> true)),
        (done, failure) -> underWay.remove(leader));
    return true;
  }
}
