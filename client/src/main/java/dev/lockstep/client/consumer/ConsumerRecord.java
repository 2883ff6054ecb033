package dev.lockstep.client.consumer;

import dev.lockstep.client.records.Header;
import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A committed record. A null key or value is absent, which differs from empty. The arrays belong to
 * the caller.
 */
public final class ConsumerRecord {
  private final TopicPartition source;
  private final long offset;
  private final long timestampMs;
  private final byte @Nullable [] key;
  private final byte @Nullable [] value;
  private final List<Header> headers;

  /** Public so that code which handles records can be tested without a cluster. */
  public ConsumerRecord(
      TopicPartition source,
      long offset,
      long timestampMs,
      byte @Nullable [] key,
      byte @Nullable [] value,
      List<Header> headers) {
    this.source = source;
    this.offset = offset;
    this.timestampMs = timestampMs;
    this.key = key;
    this.value = value;
    this.headers = List.copyOf(headers);
  }

  public TopicPartition topicPartition() {
    return source;
  }

  public String topic() {
    return source.topic();
  }

  public int partition() {
    return source.partition();
  }

  public long offset() {
    return offset;
  }

  /** Milliseconds since 1970 UTC: the producer's, or else the time of the append. */
  public long timestampMs() {
    return timestampMs;
  }

  public byte @Nullable [] key() {
    return key;
  }

  /** Null for a tombstone. */
  public byte @Nullable [] value() {
    return value;
  }

  public List<Header> headers() {
    return headers;
  }

  @Override
  public String toString() {
    return "offset " + offset + " in " + source;
  }
}
