package dev.lockstep.statemachine.metadata;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.AlterTopic;
import dev.lockstep.internal.state.SetKeyCheck;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Which changes to a topic need a key check, and the metadata transitions of one.
 *
 * <p>A compacted topic is correct only while all records of a key are in one partition, and adding
 * partitions maps keys to other ones. So before a topic becomes both compacted and grown, in either
 * order, its partitions' keys are checked. The check begins with a new revision, which fences the
 * appends that were admitted under older ones. The change then commits only at that revision.
 */
public final class KeyChecks {
  private KeyChecks() {}

  public static boolean isNeededToGrow(TopicRecord topic, int partitions) {
    return TopicSetting.compacts(topic) && partitions > topic.getPartitionsCount();
  }

  public static boolean isNeededToAlter(TopicRecord topic, AlterTopic change) {
    return !possibleEarlierCounts(topic).isEmpty()
        && !TopicSetting.compacts(topic)
        && TopicSetting.compacts(TopicSetting.altered(topic, change).build());
  }

  /** The other partition counts under which a stored key may have been placed. */
  public static List<Integer> possibleEarlierCounts(TopicRecord topic) {
    return topic.getPartitionHistoryKnown()
        ? topic.getEarlierPartitionCountsList()
        : IntStream.range(1, topic.getPartitionsCount()).boxed().toList();
  }

  /** Begins a check of the topic as it is, or cancels one if {@code partitions} is 0. */
  public static SetKeyCheck at(TopicRecord topic, int partitions) {
    return SetKeyCheck.newBuilder()
        .setName(topic.getName())
        .setTopicId(topic.getId())
        .setRevision(topic.getRevision())
        .setPartitions(partitions)
        .build();
  }

  static TopicRecord.Builder set(TopicRecord topic, SetKeyCheck check) {
    if (check.getRevision() != topic.getRevision()) {
      throw outdated(topic);
    }
    TopicRecord.Builder changed = topic.toBuilder().setKeyCheckPartitions(check.getPartitions());
    long next = topic.getRevision() + 1;
    return check.getPartitions() == 0 ? changed : changed.setRevision(next).setFenceRevision(next);
  }

  static void requirePassed(TopicRecord topic, int partitions, long checkedRevision) {
    if (topic.getKeyCheckPartitions() != partitions || topic.getRevision() != checkedRevision) {
      throw outdated(topic);
    }
  }

  public static ApiException outdated(TopicRecord topic) {
    return new ApiException(
        Reason.REASON_OVERLOADED,
        "Another change to topic %s came in between. Retry."
            .formatted(UserText.quote(topic.getName())));
  }
}
