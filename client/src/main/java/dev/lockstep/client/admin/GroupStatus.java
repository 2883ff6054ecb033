package dev.lockstep.client.admin;

import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A consumer group in full.
 *
 * @param members in the order of joining
 * @param partitions ordered by topic and number
 */
public record GroupStatus(String name, List<Member> members, List<Partition> partitions) {
  /** One member, and the topics that it reads. */
  public record Member(String id, List<String> topics) {}

  /**
   * A partition of a topic that the group reads, or has read.
   *
   * @param owner the id of the member that it is assigned to
   * @param offset empty if none is committed
   * @param endOffset the last stable offset; empty if no leader answers
   * @param lag empty if unknown: without an end, or if the offset lies beyond it or was voided by a
   *     recovery
   * @param missedDelete whether a tombstone was purged before the group read it. Only a group of
   *     Kafka clients can have that, since their protocol cannot tell them. Its members must
   *     discard what they built from the partition, and read it again: a reset clears this.
   */
  public record Partition(
      TopicPartition partition,
      Optional<String> owner,
      OptionalLong offset,
      OptionalLong endOffset,
      OptionalLong lag,
      boolean missedDelete) {
    /** A partition in which no delete was missed. */
    public Partition(
        TopicPartition partition,
        Optional<String> owner,
        OptionalLong offset,
        OptionalLong endOffset,
        OptionalLong lag) {
      this(partition, owner, offset, endOffset, lag, /* missedDelete= */ false);
    }
  }
}
