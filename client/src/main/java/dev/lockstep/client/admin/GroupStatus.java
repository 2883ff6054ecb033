package dev.lockstep.client.admin;

import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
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
  /**
   * One member, and the topics that it reads.
   *
   * @param name the one that it gave itself, or a Kafka client's {@code client.id}
   * @param host the address that a Kafka client joined from
   */
  public record Member(
      String id, List<String> topics, Optional<String> name, Optional<String> host) {
    /** A member without a name. */
    public Member(String id, List<String> topics) {
      this(id, topics, Optional.empty(), Optional.empty());
    }
  }

  /**
   * A partition in which the group has an offset, or that it is to read.
   *
   * @param owner the id of the member that it is assigned to
   * @param offset empty if none is committed
   * @param endOffset the last stable offset; empty if no leader answers
   * @param lag the offsets up to the high watermark; empty if unknown: without a leader, or if the
   *     offset lies beyond the end or was voided by a recovery
   * @param missedDelete whether a tombstone was purged before the group read it. Only a group of
   *     Kafka clients can have that, since their protocol cannot tell them. Its members must
   *     discard what they built from the partition, and read it again: a reset clears this.
   * @param highWatermark the end of the log, with the records behind an open transaction
   * @param timeLag how long ago the oldest record that the group has not consumed was appended;
   *     zero if there is none, and empty if unknown
   * @param blockedBy present if the group has reached an open transaction, which committed reads do
   *     not pass: its transactional id, or "" if the caller may not see that
   */
  public record Partition(
      TopicPartition partition,
      Optional<String> owner,
      OptionalLong offset,
      OptionalLong endOffset,
      OptionalLong lag,
      boolean missedDelete,
      OptionalLong highWatermark,
      Optional<Duration> timeLag,
      Optional<String> blockedBy) {
    /** A partition without an open transaction or a missed delete, whose lag in time is unknown. */
    public Partition(
        TopicPartition partition,
        Optional<String> owner,
        OptionalLong offset,
        OptionalLong endOffset,
        OptionalLong lag) {
      this(
          partition,
          owner,
          offset,
          endOffset,
          lag,
          /* missedDelete= */ false,
          endOffset,
          Optional.empty(),
          Optional.empty());
    }
  }
}
