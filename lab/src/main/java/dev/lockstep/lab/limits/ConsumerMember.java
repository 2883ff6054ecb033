package dev.lockstep.lab.limits;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Collectors;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData.Assignment;
import org.apache.kafka.common.protocol.Errors;

/**
 * A member of a KIP-848 group. It sends what a real one does: all after an error, else only news.
 */
final class ConsumerMember {
  static final int VERSION = 1;

  final String id;
  private final KafkaCalls kafka;
  private final String group;
  private final List<String> topics;
  private volatile int epoch;
  private volatile Assignment owned = new Assignment();

  ConsumerMember(KafkaCalls kafka, String group, String id, List<String> topics) {
    this.kafka = kafka;
    this.group = group;
    this.id = id;
    this.topics = topics;
  }

  int epoch() {
    return epoch;
  }

  /** By topic id. */
  Map<Uuid, List<Integer>> owned() {
    return owned.topicPartitions().stream()
        .collect(Collectors.toMap(topic -> topic.topicId(), topic -> topic.partitions()));
  }

  /** Joins, and leaves once the latch opens. Throws if it is expelled. */
  void run(CountDownLatch leave) {
    boolean hasNews = false;
    int intervalMs = 0;
    while (!Uninterruptibles.awaitUninterruptibly(
        leave, Duration.ofMillis(hasNews ? 0 : intervalMs))) {
      boolean acknowledges = hasNews;
      ConsumerGroupHeartbeatResponseData answer =
          kafka
              .call(
                  group,
                  isRetry -> isRetry || epoch == 0 ? full() : acknowledges ? withOwned() : brief(),
                  VERSION,
                  ConsumerGroupHeartbeatResponseData.class,
                  Set.of())
              .data();
      hasNews = answer.assignment() != null && !answer.assignment().equals(owned);
      if (hasNews) {
        owned = answer.assignment();
      }
      epoch = answer.memberEpoch();
      intervalMs = answer.heartbeatIntervalMs();
    }
    // A retry may find that it has left.
    kafka.call(
        group,
        isRetry -> brief().setMemberEpoch(-1),
        VERSION,
        Object.class,
        Set.of(Errors.UNKNOWN_MEMBER_ID));
  }

  ConsumerGroupHeartbeatRequestData full() {
    return withOwned().setSubscribedTopicNames(topics).setRebalanceTimeoutMs(300_000);
  }

  private ConsumerGroupHeartbeatRequestData withOwned() {
    return brief()
        .setTopicPartitions(
            owned.topicPartitions().stream()
                .map(
                    topic ->
                        new ConsumerGroupHeartbeatRequestData.TopicPartitions()
                            .setTopicId(topic.topicId())
                            .setPartitions(topic.partitions()))
                .toList());
  }

  private ConsumerGroupHeartbeatRequestData brief() {
    return new ConsumerGroupHeartbeatRequestData()
        .setGroupId(group)
        .setMemberId(id)
        .setMemberEpoch(epoch);
  }
}
