package dev.lockstep.lab.history;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Longs;
import dev.lockstep.client.records.TopicPartition;
import java.util.Optional;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * A record as its writer means it. No two in a run have the same id.
 *
 * @param id rises with each record of a writer
 * @param condition what the append expects, in words; no state of the log meets one twice
 */
public record Invocation(
    long id,
    String writer,
    TopicPartition partition,
    String key,
    boolean tombstone,
    Optional<String> condition) {
  /** A header, since a tombstone has no value to carry its id. */
  public static final String ID_HEADER = "id";

  /** Its values are of a size that Lockstep stores in another way. */
  public static final String LARGE_KEY = "large";

  /** Begins the name of a writer that is Kafka's producer. */
  public static final String KAFKA_WRITER = "kafka-";

  private static final int SMALL_BYTES = 100;
  private static final int LARGE_BYTES = 20_000;

  public byte[] idBytes() {
    return Longs.toByteArray(id);
  }

  public byte[] keyBytes() {
    return key.getBytes(UTF_8);
  }

  public byte @Nullable [] value() {
    return tombstone ? null : valueOf(id, key);
  }

  /** A function of the id, so that a reader can check every byte. */
  static byte[] valueOf(long id, String key) {
    var value = new byte[key.equals(LARGE_KEY) ? LARGE_BYTES : SMALL_BYTES];
    var random = new SplittableRandom(id);
    for (int i = 0; i < value.length; i++) {
      value[i] = (byte) ('a' + random.nextInt(8));
    }
    return value;
  }
}
