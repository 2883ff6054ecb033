package dev.lockstep.client.producer;

import static com.google.common.base.Preconditions.checkArgument;

import dev.lockstep.client.records.Header;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * A record to send. A null key or value is absent, which differs from empty. The arrays are not
 * copied until {@link Producer#send}, and may be reused once that returns.
 */
public final class ProducerRecord {
  private final String topic;
  private final byte @Nullable [] key;
  private final byte @Nullable [] value;
  private final List<Header> headers;
  private final OptionalInt partition;
  private final OptionalLong timestampMs;

  private ProducerRecord(
      String topic,
      byte @Nullable [] key,
      byte @Nullable [] value,
      List<Header> headers,
      OptionalInt partition,
      OptionalLong timestampMs) {
    this.topic = Objects.requireNonNull(topic, "A record needs a topic.");
    this.key = key;
    this.value = value;
    this.headers = headers;
    this.partition = partition;
    this.timestampMs = timestampMs;
  }

  /** A record whose key chooses its partition. Without a key it goes to any. */
  public static ProducerRecord of(String topic, byte @Nullable [] key, byte @Nullable [] value) {
    return new ProducerRecord(
        topic, key, value, List.of(), OptionalInt.empty(), OptionalLong.empty());
  }

  /** A copy with these headers in place of any others. */
  public ProducerRecord withHeaders(List<Header> headers) {
    return new ProducerRecord(topic, key, value, List.copyOf(headers), partition, timestampMs);
  }

  /** A copy that goes to this partition, whatever its key. */
  public ProducerRecord withPartition(int partition) {
    checkArgument(partition >= 0, "Partitions count from 0, but got %s.", partition);
    return new ProducerRecord(topic, key, value, headers, OptionalInt.of(partition), timestampMs);
  }

  /** A copy with this time, in milliseconds since 1970 UTC, in place of the time of the append. */
  public ProducerRecord withTimestampMs(long timestampMs) {
    checkArgument(timestampMs >= 0, "A timestamp cannot be negative, but got %s.", timestampMs);
    return new ProducerRecord(topic, key, value, headers, partition, OptionalLong.of(timestampMs));
  }

  public String topic() {
    return topic;
  }

  public byte @Nullable [] key() {
    return key;
  }

  public byte @Nullable [] value() {
    return value;
  }

  public List<Header> headers() {
    return headers;
  }

  public OptionalInt partition() {
    return partition;
  }

  public OptionalLong timestampMs() {
    return timestampMs;
  }
}
