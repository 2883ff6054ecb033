package dev.lockstep.client.errors;

import dev.lockstep.client.records.TopicPartition;

/** A consumer's position lies outside the log. It stays there until the caller seeks. */
public final class OffsetOutOfRangeException extends LockstepException {
  private static final long serialVersionUID = 1L;

  private final String topic;
  private final int partition;
  private final long offset;
  private final long startOffset;
  private final long endOffset;

  public OffsetOutOfRangeException(
      TopicPartition partition, long offset, long startOffset, long endOffset) {
    super(
        Reason.OFFSET_OUT_OF_RANGE,
        "Cannot read %s at offset %s: valid offsets are %s to %s. Start from one of those."
            .formatted(partition, offset, startOffset, endOffset));
    this.topic = partition.topic();
    this.partition = partition.partition();
    this.offset = offset;
    this.startOffset = startOffset;
    this.endOffset = endOffset;
  }

  public TopicPartition partition() {
    return new TopicPartition(topic, partition);
  }

  /** The offset asked for. */
  public long offset() {
    return offset;
  }

  /** The lowest offset that can be read. */
  public long startOffset() {
    return startOffset;
  }

  /** The offset that the next record will get, and the highest to seek to. */
  public long endOffset() {
    return endOffset;
  }
}
