package dev.lockstep.cli.records;

import dev.lockstep.cli.terminal.Progress;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Moves records from a consumer, already in position, to the output until a limit is reached. */
record ConsumeLoop(Consumer consumer, RecordOutput output, BlockingTransactionNotices notes) {
  private static final Duration POLL_TIMEOUT = Duration.ofMillis(500);
  private static final Duration NEW_PARTITION_CHECK = Duration.ofSeconds(5);

  /** Follows the assigned partitions, and any that {@code latest} adds to them meanwhile. */
  void follow(List<TopicPartition> partitions, Supplier<List<TopicPartition>> latest) {
    List<TopicPartition> known = partitions;
    long lastCheck = System.nanoTime();
    while (output.remaining() > 0) {
      if (System.nanoTime() - lastCheck > NEW_PARTITION_CHECK.toNanos()) {
        List<TopicPartition> current = latest.get();
        if (current.size() > known.size()) {
          consumer.assign(current);
          known = current;
        }
        lastCheck = System.nanoTime();
      }
      poll().forEach(this::print);
      notes.noteLasting(consumer, known);
    }
  }

  /**
   * Follows the partitions until the time has come, and returns those that have not yet had a
   * record stamped at or after it.
   */
  List<TopicPartition> followUntil(List<TopicPartition> partitions, Instant time) {
    var unfinished = new LinkedHashSet<>(partitions);
    while (output.remaining() > 0 && !unfinished.isEmpty() && Instant.now().isBefore(time)) {
      int before = unfinished.size();
      for (ConsumerRecord record : poll()) {
        if (!Instant.ofEpochMilli(record.timestampMs()).isBefore(time)) {
          unfinished.remove(record.topicPartition());
        } else if (unfinished.contains(record.topicPartition())) {
          print(record);
        }
      }
      if (unfinished.size() < before) {
        consumer.assign(List.copyOf(unfinished));
      }
      notes.noteLasting(consumer, unfinished);
    }
    return List.copyOf(unfinished);
  }

  /** Reads each partition up to its stop, which is at most its end. */
  void readUntil(Map<TopicPartition, Long> stops, Map<TopicPartition, Long> ends) {
    long total = 0;
    for (var end : ends.entrySet()) {
      long unwanted = end.getValue() - stops.getOrDefault(end.getKey(), 0L);
      total += Math.max(0, backlog(end.getKey(), end.getValue()) - unwanted);
    }
    Terminal terminal = output.terminal();
    try (Progress progress =
        terminal.isStdoutTty()
            ? Progress.hidden(terminal)
            : Progress.ofItems(terminal, "Reading", Math.min(total, output.remaining()))) {
      for (var read = new BoundedRead(consumer, stops);
          output.remaining() > 0 && !read.isFinished(); ) {
        output.flush();
        List<ConsumerRecord> due = read.poll();
        due.forEach(this::print);
        progress.advance(due.size());
      }
    }
  }

  /** A position past the end would otherwise pass for a finished read. */
  private long backlog(TopicPartition partition, long end) {
    long position = consumer.position(partition);
    if (position > end) {
      long start = consumer.beginningOffsets(List.of(partition)).getOrDefault(partition, 0L);
      throw new OffsetOutOfRangeException(partition, position, start, end);
    }
    return end - position;
  }

  /** Flushes first, so that no record waits in a buffer while the log is quiet. */
  private List<ConsumerRecord> poll() {
    output.flush();
    return consumer.poll(POLL_TIMEOUT);
  }

  private void print(ConsumerRecord record) {
    if (output.remaining() > 0) {
      output.write(record);
    }
  }
}
