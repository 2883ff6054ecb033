package dev.lockstep.cli.records;

import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads each partition from its position up to an offset, whatever is appended meanwhile. */
final class BoundedRead {
  private static final Duration POLL_TIMEOUT = Duration.ofMillis(500);

  private final Consumer consumer;
  private final Map<TopicPartition, Long> unfinished;
  private boolean overran;

  /** The partitions must be assigned. Others may be, and are dropped. */
  BoundedRead(Consumer consumer, Map<TopicPartition, Long> stops) {
    this.consumer = consumer;
    unfinished = new HashMap<>(stops);
  }

  boolean isFinished() {
    unfinished.entrySet().removeIf(stop -> consumer.position(stop.getKey()) >= stop.getValue());
    return unfinished.isEmpty();
  }

  List<ConsumerRecord> poll() {
    // Reassigning restarts the streams, so only a partition that keeps coming is worth it.
    if (overran) {
      consumer.assign(List.copyOf(unfinished.keySet()));
    }
    List<ConsumerRecord> polled = consumer.poll(POLL_TIMEOUT);
    List<ConsumerRecord> due =
        polled.stream()
            .filter(
                record -> record.offset() < unfinished.getOrDefault(record.topicPartition(), 0L))
            .toList();
    overran = due.size() < polled.size();
    return due;
  }
}
