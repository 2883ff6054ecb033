package dev.lockstep.client.errors;

import dev.lockstep.client.records.TopicPartition;

/**
 * Compaction has purged a tombstone that a consumer had yet to read, so the caller may hold a key
 * that was deleted; or {@code cluster recover} may have taken back records that it has read. The
 * consumer stays where it is until the caller seeks.
 */
public final class ResyncRequiredException extends LockstepException {
  private static final long serialVersionUID = 1L;

  private final String topic;
  private final int partition;
  private final long offset;

  public ResyncRequiredException(TopicPartition partition, long offset) {
    super(
        Reason.RESYNC_REQUIRED,
        ("Cannot go on reading %s at offset %s: compaction has purged a delete that this reader had"
                + " not reached, or an operator has recovered the partition. Discard what was read from it, and read it from the beginning.")
            .formatted(partition, offset));
    this.topic = partition.topic();
    this.partition = partition.partition();
    this.offset = offset;
  }

  /** The partition to read again. The others are not affected. */
  public TopicPartition partition() {
    return new TopicPartition(topic, partition);
  }

  /** How far the consumer had read. */
  public long offset() {
    return offset;
  }
}
