package dev.lockstep.lab.workload;

import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.client.consumer.AssignmentListener;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.BankEvent.Ownership;
import dev.lockstep.lab.history.Recorder;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A member of a consumer group, which can stall and restart. It records which partitions it owned
 * when.
 */
final class GroupMember implements AssignmentListener, AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(100);
  private static final Duration SESSION_TIMEOUT = Duration.ofSeconds(3);
  private static final Duration MAX_POLL_INTERVAL = Duration.ofSeconds(1);

  private final ConsumerBuilder builder;
  private final String group;
  private final String name;
  private final Recorder recorder;
  private final Map<TopicPartition, Ownership> ownerships = new HashMap<>();
  private GroupConsumer consumer;
  private boolean subscribed;

  GroupMember(ConsumerBuilder builder, String group, String name, Recorder recorder) {
    this.builder =
        builder
            .sessionTimeout(SESSION_TIMEOUT)
            .maxPollInterval(MAX_POLL_INTERVAL)
            .maxPollRecords(50);
    this.group = group;
    this.name = name;
    this.recorder = recorder;
    consumer = builder.buildInGroup(group);
  }

  GroupConsumer consumer() {
    return consumer;
  }

  List<ConsumerRecord> poll() {
    if (!subscribed) {
      consumer.subscribe(List.of(BankTopics.TRANSFERS), this);
      subscribed = true;
    }
    long began = recorder.now();
    List<ConsumerRecord> records = consumer.poll(POLL);
    for (ConsumerRecord record : records) {
      TopicPartition partition = record.topicPartition();
      long from = requireNonNull(ownerships.get(partition), "Read without being assigned").from();
      ownerships.put(partition, new Ownership(group, partition, name, from, Math.max(from, began)));
    }
    return records;
  }

  /** Long enough to be removed from the group. It waits for no condition. */
  void stall() {
    Uninterruptibles.sleepUninterruptibly(SESSION_TIMEOUT.plus(MAX_POLL_INTERVAL.multipliedBy(2)));
  }

  void restart() {
    consumer.close();
    consumer = builder.buildInGroup(group);
    subscribed = false;
  }

  @Override
  public void assigned(Set<TopicPartition> partitions) {
    long now = recorder.now();
    partitions.forEach(
        partition -> ownerships.put(partition, new Ownership(group, partition, name, now, now)));
  }

  @Override
  public void revoked(Set<TopicPartition> partitions) {
    lost(partitions);
  }

  @Override
  public void lost(Set<TopicPartition> partitions) {
    partitions.forEach(partition -> recorder.add(requireNonNull(ownerships.remove(partition))));
  }

  @Override
  public void close() {
    consumer.close();
  }
}
