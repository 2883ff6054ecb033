package dev.lockstep.lab.bank;

import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.client.consumer.AssignmentListener;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Books;
import dev.lockstep.lab.history.Recorder;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A place in a group, whose members come and go. It notes for how long each had which partition.
 */
final class Seat implements AssignmentListener, AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(100);
  private static final Duration SESSION_TIMEOUT = Duration.ofSeconds(3);
  private static final Duration MAX_POLL_INTERVAL = Duration.ofSeconds(1);

  private final ConsumerBuilder builder;
  private final String group;
  private final String name;
  private final Recorder recorder;
  private final Map<TopicPartition, Books.Tenure> tenures = new HashMap<>();
  private GroupConsumer member;
  private boolean subscribed;

  Seat(ConsumerBuilder builder, String group, String name, Recorder recorder) {
    this.builder =
        builder
            .sessionTimeout(SESSION_TIMEOUT)
            .maxPollInterval(MAX_POLL_INTERVAL)
            .maxPollRecords(50);
    this.group = group;
    this.name = name;
    this.recorder = recorder;
    member = builder.buildInGroup(group);
  }

  GroupConsumer member() {
    return member;
  }

  List<ConsumerRecord> poll() {
    if (!subscribed) {
      member.subscribe(List.of(Bank.TRANSFERS), this);
      subscribed = true;
    }
    long began = recorder.now();
    List<ConsumerRecord> records = member.poll(POLL);
    for (ConsumerRecord record : records) {
      long from =
          requireNonNull(
                  tenures.get(record.topicPartition()),
                  "A record came from a partition that was not assigned")
              .from();
      tenures.put(
          record.topicPartition(),
          new Books.Tenure(group, record.topicPartition(), name, from, Math.max(from, began)));
    }
    return records;
  }

  /** Long enough to be expelled. This is a fault's dose, not a wait for anything. */
  void stall() {
    Uninterruptibles.sleepUninterruptibly(SESSION_TIMEOUT.plus(MAX_POLL_INTERVAL.multipliedBy(2)));
  }

  void restart() {
    member.close();
    member = builder.buildInGroup(group);
    subscribed = false;
  }

  @Override
  public void assigned(Set<TopicPartition> partitions) {
    long now = recorder.now();
    partitions.forEach(
        partition -> tenures.put(partition, new Books.Tenure(group, partition, name, now, now)));
  }

  @Override
  public void revoked(Set<TopicPartition> partitions) {
    lost(partitions);
  }

  @Override
  public void lost(Set<TopicPartition> partitions) {
    partitions.forEach(
        partition -> recorder.books().add(requireNonNull(tenures.remove(partition))));
  }

  @Override
  public void close() {
    member.close();
  }
}
