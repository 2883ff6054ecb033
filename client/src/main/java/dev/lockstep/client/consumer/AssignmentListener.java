package dev.lockstep.client.consumer;

import dev.lockstep.client.records.TopicPartition;
import java.util.Set;

/**
 * The rebalance listener: it is notified of changes to a member's assignment. It is called inside
 * {@code poll} and {@code close}, on their thread, and may seek and commit but not poll.
 */
public interface AssignmentListener {
  /** They stand at the group's offsets, or at the beginning, and nothing has been read yet. */
  default void assigned(Set<TopicPartition> partitions) {}

  /**
   * They go to other members when this returns. It is the last chance to commit in them. In {@code
   * close}, such a commit covers the last poll's records, even if their handler has thrown.
   */
  default void revoked(Set<TopicPartition> partitions) {}

  /** They may have another owner already, so it is too late to commit in them. */
  default void lost(Set<TopicPartition> partitions) {}
}
