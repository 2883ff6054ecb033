package dev.lockstep.client.admin;

import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.Optional;

/**
 * What {@link Admin#recover} would do.
 *
 * @param lostNodes they are removed for good, and can return only with an empty data directory
 * @param metadata whether it is recovered too, which may undo the latest changes to topics
 */
public record RecoveryPlan(
    String id, List<String> lostNodes, boolean metadata, List<Partition> partitions) {
  /**
   * A partition that has lost its quorum.
   *
   * @param survivor the node whose copy goes on; empty if none is left to recover it from
   * @param endOffset acknowledged records from here on may be lost
   */
  public record Partition(TopicPartition partition, Optional<String> survivor, long endOffset) {}

  /** Whether nothing can be recovered. */
  public boolean isEmpty() {
    return id.isEmpty();
  }
}
