package dev.lockstep.client.backup;

import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * What a backup holds. Each partition is as it was at one moment between the two times.
 *
 * @param id a UUID that no other backup has
 * @param bytes the size of the file
 * @param groups the names of the consumer groups that have offsets in the topics
 */
public record BackupContents(
    String id,
    Instant startedAt,
    Instant finishedAt,
    long bytes,
    List<Topic> topics,
    List<String> groups) {
  /**
   * One topic.
   *
   * @param settings every setting, defaults included, ordered by name
   * @param partitions indexed by partition number
   */
  public record Topic(
      String name, int replicas, Map<String, String> settings, List<Partition> partitions) {
    public long records() {
      return partitions.stream().mapToLong(Partition::records).sum();
    }
  }

  /** One partition. With gaps from compaction, it has fewer records than offsets. */
  public record Partition(int partition, long startOffset, long endOffset, long records) {}

  public long records() {
    return topics.stream().mapToLong(Topic::records).sum();
  }
}
