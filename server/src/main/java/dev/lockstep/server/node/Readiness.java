package dev.lockstep.server.node;

import com.google.common.collect.Comparators;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.membership.MembershipService;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;

/** Takes an opened node through its stages: it has metadata, has joined, and has caught up. */
final class Readiness implements AutoCloseable {
  private static final Duration JOIN_POLL = Duration.ofMillis(50);

  /** Slower, since each poll asks every node about every replica. */
  private static final Duration CATCH_UP_POLL = Duration.ofMillis(250);

  /** With thousands, the polls would take the time that the replicas need to catch up. */
  private static final Duration CATCH_UP_POLL_PER_PARTITION = Duration.ofNanos(150_000);

  private volatile boolean caughtUp;
  private volatile boolean closed;

  /**
   * @param serve run once there is any metadata; without it, callers would be told that the cluster
   *     is empty
   * @param joined run once the metadata is current
   */
  void watch(Cluster cluster, MembershipService membership, Runnable serve, Runnable joined) {
    Runnable awaitCatchUp =
        () -> {
          joined.run();
          int partitions = Partition.allOf(cluster.metadata()).size();
          Duration pause =
              Comparators.max(CATCH_UP_POLL, CATCH_UP_POLL_PER_PARTITION.multipliedBy(partitions));
          onceTrue(pause, membership::hasCaughtUp, () -> caughtUp = true);
        };
    onceTrue(
        JOIN_POLL,
        () -> CompletableFuture.completedFuture(!cluster.metadataCache().isAwaited()),
        () -> {
          serve.run();
          onceTrue(JOIN_POLL, cluster::hasJoined, awaitCatchUp);
        });
  }

  boolean isCaughtUp() {
    return caughtUp && !closed;
  }

  private void onceTrue(
      Duration pause, Callable<CompletableFuture<Boolean>> condition, Runnable action) {
    Futures.onDone(
        Futures.attempt(condition),
        (holds, failure) -> {
          if (closed) {
            return;
          }
          if (failure == null && holds) {
            action.run();
          } else {
            Futures.onDone(
                Scheduler.after(pause), (over, none) -> onceTrue(pause, condition, action));
          }
        });
  }

  @Override
  public void close() {
    closed = true;
  }
}
