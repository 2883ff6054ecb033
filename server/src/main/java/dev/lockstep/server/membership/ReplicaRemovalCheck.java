package dev.lockstep.server.membership;

import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.internal.state.PlacementRef;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.RaftGroup;
import dev.lockstep.server.replica.verification.DigestVote;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a surplus replica until those that stay have read back all their bytes. It may be the only
 * intact copy of a record, and damage is otherwise found only when someone reads.
 */
final class ReplicaRemovalCheck {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicaRemovalCheck.class);

  /** Time to repair what was found, before everything is read again. */
  private static final Duration RETRY_PAUSE = Duration.ofSeconds(2);

  private final ReplicaVerifier verifier;
  private final Map<PlacementRef, CompletableFuture<Boolean>> checks = new HashMap<>();

  ReplicaRemovalCheck(ReplicaVerifier verifier) {
    this.verifier = verifier;
  }

  /**
   * Whether the move may go ahead. It never blocks, but begins a check unless the move adds a
   * replica too, or an operator has given up on the one that goes.
   */
  boolean allows(Partition partition, ClusterMetadata metadata) {
    List<String> staying = partition.placement().getTargetList();
    if (staying.size() >= partition.members().size()
        || partition.members().stream()
            .filter(member -> !staying.contains(member))
            .map(metadata::standingOf)
            .allMatch(standing -> standing == Standing.EVICTED || standing == Standing.GONE)) {
      return true;
    }
    CompletableFuture<Boolean> check =
        checks.computeIfAbsent(partition.reference(), move -> readBack(partition));
    if (check.isDone() && !check.join()) {
      checks.remove(partition.reference());
    }
    return check.getNow(false);
  }

  void forgetAllBut(List<Partition> moving) {
    checks.keySet().retainAll(moving.stream().map(Partition::reference).toList());
  }

  private CompletableFuture<Boolean> readBack(Partition partition) {
    List<String> members = partition.members();
    return verifier
        .compare(partition.id(), members, members, InspectCall.Depth.ALL)
        .handle((vote, failure) -> failure == null && areStayingReplicasHealthy(partition, vote))
        .thenCompose(
            healthy ->
                healthy
                    ? CompletableFuture.completedFuture(true)
                    : Scheduler.after(RETRY_PAUSE).thenApply(paused -> false));
  }

  private static boolean areStayingReplicasHealthy(Partition partition, DigestVote vote) {
    List<String> staying = partition.placement().getTargetList();
    boolean healthy =
        staying.stream().noneMatch(member -> vote.damageOf(member).isPresent())
            && RaftGroup.hasQuorum(staying, vote.trusted()::contains);
    if (!healthy) {
      LOG.info(
          "No replica of {} is removed until those that stay are found healthy", partition.name());
    }
    return healthy;
  }
}
