package dev.lockstep.client.admin;

import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;

/**
 * Moves replicas, and controls the moves that the cluster makes itself. Calls block and fail as
 * those of {@link Admin} do. A change needs {@code ADMIN} on the cluster, and fails with {@code
 * UPGRADE_NEEDED} while a node runs release 0.1.0.
 */
public interface MoveAdmin {
  /**
   * Begins to move the partition's replicas, and returns. Once it has arrived it is pinned:
   * balancing leaves it alone. Naming its present nodes only pins it.
   *
   * @param nodes as many as the topic's replication factor, the preferred leader first
   * @throws LockstepException if a node is down or lacks room, if more replicas would share a rack,
   *     or if the partition is moving elsewhere
   */
  void start(TopicPartition partition, List<String> nodes);

  /** As {@link #start}, but more replicas may come to share a rack. */
  void startIgnoringRacks(TopicPartition partition, List<String> nodes);

  /**
   * Waits until the partition is not moving, however long the copy takes.
   *
   * @param progress is told how far the move is, a few times a second
   * @return the nodes of its replicas then, the preferred leader first. They are not those asked
   *     for if the move was cancelled or abandoned.
   * @throws LockstepException with {@code TIMED_OUT} if the move is blocked for the client's
   *     timeout. It goes on when it can.
   */
  List<String> await(TopicPartition partition, Consumer<ClusterStatus.Move> progress);

  /** Lets balancing move the partition again. */
  void unpin(TopicPartition partition);

  /** Lets balancing move all of the topic's partitions again. */
  void unpin(String topic);

  /** The moves under way, even while nodes are down. */
  Overview list();

  /**
   * Stops the partition's move. Cancelling one that balances the nodes also pauses balancing for an
   * hour.
   *
   * @throws LockstepException with {@code INVALID_REQUEST} unless its cause {@linkplain
   *     ClusterStatus.MoveCause#isCancellable is cancellable}
   */
  Cancellation cancel(TopicPartition partition);

  /**
   * Limits how fast each node fetches replicas, in place of its {@code catch-up-rate}. It holds for
   * copies under way, and for repairs too.
   *
   * @param bytesPerSecond at least 256 KiB
   */
  void throttle(long bytesPerSecond);

  /** Returns each node to its {@code catch-up-rate}. */
  void removeThrottle();

  /**
   * Keeps the cluster from beginning moves for balance, for up to 365 days. It replaces an earlier
   * pause.
   *
   * @return when balancing resumes; empty if it has already
   */
  Optional<Instant> pauseBalancing(Duration time);

  void resumeBalancing();

  /**
   * The moves under way, and what limits them.
   *
   * @param moves the first 1,000, ordered by topic and partition
   */
  record Overview(
      List<ClusterStatus.Move> moves,
      int totalMoves,
      OptionalLong throttleBytesPerSecond,
      Optional<Instant> balancingPausedUntil) {}

  /** What became of a move that was to be cancelled. */
  record Cancellation(Result result, Optional<Instant> balancingPausedUntil) {
    public enum Result {
      /** The replicas stay where they were. */
      CANCELLED,
      /** The new replicas were voting already, so the move is completed. */
      TOO_LATE,
      /** There was none, or an attempt whose answer was lost has cancelled it. */
      NOT_MOVING
    }
  }
}
