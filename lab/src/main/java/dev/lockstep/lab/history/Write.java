package dev.lockstep.lab.history;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.support.Labels;

/**
 * One record that a client sent, and its outcome. Times are milliseconds since the run began.
 *
 * @param offset {@link #NO_OFFSET} unless the acknowledgement gave one
 */
public record Write(
    Invocation invocation, long sentAt, long completedAt, Outcome outcome, long offset) {
  public static final long NO_OFFSET = -1;

  /** As the client saw it. */
  public enum Outcome {
    ACKNOWLEDGED,
    NOT_WRITTEN,
    UNKNOWN
  }

  public long id() {
    return invocation.id();
  }

  public TopicPartition partition() {
    return invocation.partition();
  }

  public String key() {
    return invocation.key();
  }

  public boolean tombstone() {
    return invocation.tombstone();
  }

  public boolean isAcknowledged() {
    return outcome == Outcome.ACKNOWLEDGED;
  }

  @Override
  public String toString() {
    String place = offset == NO_OFFSET ? "" : " at offset " + offset;
    String result = Labels.of(outcome) + place;
    return "record %s of %s (key %s, %s after %s ms)"
        .formatted(id(), partition(), key(), result, completedAt);
  }
}
