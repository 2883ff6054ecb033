package dev.lockstep.statemachine.metadata;

import dev.lockstep.internal.state.TopicRecord;

/** A Raft group is named by one number: its topic's serial, then 16 bits of partition. */
public final class GroupIds {
  public static final long METADATA = 0;

  private static final int PARTITION_BITS = 16;

  private GroupIds() {}

  public static long of(TopicRecord topic, int partition) {
    return topic.getSerial() << PARTITION_BITS | partition;
  }

  public static int partitionOf(long group) {
    return (int) (group & ((1 << PARTITION_BITS) - 1));
  }

  public static long serialOf(long group) {
    return group >>> PARTITION_BITS;
  }
}
