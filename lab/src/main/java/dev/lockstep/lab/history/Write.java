package dev.lockstep.lab.history;

import dev.lockstep.client.records.TopicPartition;
import java.util.Locale;

/**
 * One record that a client sent, and what it was told. Times are milliseconds since the run began.
 *
 * @param offset {@link #NO_OFFSET} unless the acknowledgement gave one
 */
public record Write(Intent intent, long sentAt, long settledAt, Fate fate, long offset) {
  public static final long NO_OFFSET = -1;

  /** What the client was told. */
  public enum Fate {
    ACKNOWLEDGED,
    NOT_WRITTEN,
    UNKNOWN
  }

  public long id() {
    return intent.id();
  }

  public TopicPartition partition() {
    return intent.partition();
  }

  public String key() {
    return intent.key();
  }

  public boolean isAcknowledged() {
    return fate == Fate.ACKNOWLEDGED;
  }

  @Override
  public String toString() {
    String place = offset == NO_OFFSET ? "" : " at offset " + offset;
    return "record %s of %s (key %s, %s%s after %s ms)"
        .formatted(
            id(),
            partition(),
            key(),
            fate.name().toLowerCase(Locale.ROOT).replace('_', ' '),
            place,
            settledAt);
  }
}
