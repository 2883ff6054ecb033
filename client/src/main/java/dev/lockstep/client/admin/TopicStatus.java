package dev.lockstep.client.admin;

import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** The state of a topic, put together from the replicas that answered. */
public record TopicStatus(Topic topic, List<Partition> partitions) {
  /**
   * The state of one partition. The offsets are empty if no replica answered.
   *
   * @param failuresTolerated how many more replicas can fail before writes stop
   * @param replicas the preferred leader first
   * @param bytes the size of the stored batches, in the most advanced replica
   * @param pinned whether balancing leaves it alone, after {@link MoveAdmin#start}
   */
  public record Partition(
      int partition,
      Optional<String> leader,
      String preferredLeader,
      long term,
      OptionalLong startOffset,
      OptionalLong endOffset,
      int failuresTolerated,
      List<Replica> replicas,
      long bytes,
      Compaction compaction,
      boolean pinned) {
    /** A partition that is not pinned. */
    public Partition(
        int partition,
        Optional<String> leader,
        String preferredLeader,
        long term,
        OptionalLong startOffset,
        OptionalLong endOffset,
        int failuresTolerated,
        List<Replica> replicas,
        long bytes,
        Compaction compaction) {
      this(
          partition,
          leader,
          preferredLeader,
          term,
          startOffset,
          endOffset,
          failuresTolerated,
          replicas,
          bytes,
          compaction,
          /* pinned= */ false);
    }
  }

  /**
   * How far a partition is compacted, and what holds it. All is zero or empty unless the topic is
   * compacted.
   *
   * @param blockedBy the nodes that have not acknowledged the snapshot for a round that is due
   * @param blockedSince since when that round has been due
   * @param bytesHeld the dirty bytes while it is blocked, and otherwise 0
   * @param cleanedOffset below it, no key has two records
   * @param dirtyBytes the size of the batches from the cleaned offset on
   * @param completedTicket see {@link CompactionTickets}
   * @param failure why the last attempt at a round failed; it will be made again
   */
  public record Compaction(
      List<String> blockedBy,
      Optional<Instant> blockedSince,
      long bytesHeld,
      long cleanedOffset,
      long dirtyBytes,
      boolean running,
      long completedTicket,
      Optional<String> failure) {}

  /**
   * The state of one replica of a partition. The offset and the lag are empty if it did not answer.
   *
   * @param lag how many records it is behind the partition's end offset
   * @param inSync it is up, and leads or has recently had all that its leader had committed
   * @param damage why it is out of service: it is damaged, or it abstains from voting until it has
   *     caught up
   * @param repairBlocked why that cannot be repaired for now
   */
  public record Replica(
      String node,
      OptionalLong endOffset,
      OptionalLong lag,
      boolean inSync,
      Optional<String> damage,
      Optional<String> repairBlocked,
      Optional<Repair> lastRepair) {}
}
