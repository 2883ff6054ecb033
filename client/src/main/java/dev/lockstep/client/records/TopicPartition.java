package dev.lockstep.client.records;

import dev.lockstep.wire.UserText;

/** One partition of a topic, counted from 0. */
public record TopicPartition(String topic, int partition) {
  public TopicPartition {
    if (partition < 0) {
      throw new IllegalArgumentException("Partitions count from 0, but got " + partition + ".");
    }
  }

  /** Safe to print, whatever the topic's name holds. */
  @Override
  public String toString() {
    return "partition " + partition + " of " + UserText.quote(topic);
  }
}
