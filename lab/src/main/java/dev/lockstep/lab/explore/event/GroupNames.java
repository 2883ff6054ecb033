package dev.lockstep.lab.explore.event;

import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Names for Raft groups that are the same in every run. Safe for many threads. */
public final class GroupNames {
  private static final int PARTITION_BITS = 16;

  private final List<String> topics = new CopyOnWriteArrayList<>();

  /** Call before each topic is created: its place in that order numbers its groups. */
  public void expect(String topic) {
    topics.add(topic);
  }

  /** Of the latest topic with that name. */
  public long groupOf(String topic, int partition) {
    return (topics.lastIndexOf(topic) + 1L) << PARTITION_BITS | partition;
  }

  public String nameOf(long group) {
    if (group == GroupIds.METADATA) {
      return "metadata";
    }
    String topic = topics.get((int) (group >>> PARTITION_BITS) - 1);
    // A hash chooses among the coordinators, so they go by one name.
    return topic.equals(Coordination.TOPIC)
        ? topic
        : topic + "/" + (group & ((1 << PARTITION_BITS) - 1));
  }
}
