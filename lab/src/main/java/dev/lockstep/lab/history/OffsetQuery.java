package dev.lockstep.lab.history;

import dev.lockstep.client.records.TopicPartition;

/**
 * A linearizable read of an offset, and its result.
 *
 * @param key empty unless the query is about one
 */
public record OffsetQuery(
    QueryType type,
    TopicPartition partition,
    String key,
    long askedAt,
    long answeredAt,
    long offset)
    implements HistoryEvent {
  /** The answer for a key that has no record. */
  public static final long ABSENT = -1;

  /** Each is answered with an offset. */
  public enum QueryType {
    END,
    LATEST_OF_KEY,
    START,
    /** Below which compaction is complete. */
    CLEANED
  }
}
