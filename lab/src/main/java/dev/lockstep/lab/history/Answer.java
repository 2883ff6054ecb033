package dev.lockstep.lab.history;

import dev.lockstep.client.records.TopicPartition;

/**
 * A leader's answer about the present.
 *
 * @param key empty unless the question is about one
 */
public record Answer(
    Question question,
    TopicPartition partition,
    String key,
    long askedAt,
    long answeredAt,
    long offset) {
  /** The answer for a key that has no record. */
  public static final long ABSENT = -1;

  /** Each is answered with an offset. */
  public enum Question {
    END,
    LATEST_OF_KEY,
    START,
    /** Below which compaction is complete. */
    CLEANED
  }
}
