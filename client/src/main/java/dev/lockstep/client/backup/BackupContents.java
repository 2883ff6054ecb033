package dev.lockstep.client.backup;

import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * What a backup contains. It is one consistent cut, from between the two times.
 *
 * @param id a UUID that no other backup has
 * @param bytes the size of the file
 * @param groups the names of the consumer groups that have offsets in the topics
 * @param hiddenGroups how many more have, and are left out because the caller could not see them
 */
public record BackupContents(
    String id,
    Instant startedAt,
    Instant finishedAt,
    long bytes,
    List<Topic> topics,
    List<String> groups,
    int hiddenGroups) {
  /** With every group. */
  public BackupContents(
      String id,
      Instant startedAt,
      Instant finishedAt,
      long bytes,
      List<Topic> topics,
      List<String> groups) {
    this(id, startedAt, finishedAt, bytes, topics, groups, 0);
  }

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
