package dev.lockstep.server.membership;

import dev.lockstep.server.cluster.Partition;
import java.util.Map;

/**
 * The partitions' sizes and the nodes' disks, as the nodes last reported them.
 *
 * @param sizes by group, without those that are too small to matter
 * @param disks by member, without those that did not answer
 */
record Usage(Map<Long, Long> sizes, Map<String, Usage.Space> disks, long takenAtMs) {
  static final Usage UNKNOWN = new Usage(Map.of(), Map.of(), 0);

  /**
   * @param roomBytes free above the reserve
   */
  record Space(long roomBytes, long capacityBytes) {}

  long sizeOf(Partition partition) {
    return sizes.getOrDefault(partition.id(), 0L);
  }
}
