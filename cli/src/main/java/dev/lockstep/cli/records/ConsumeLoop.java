package dev.lockstep.cli.records;

import dev.lockstep.cli.terminal.Progress;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.util.HashMap;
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

  /** Reads each partition up to its end offset, whatever is appended meanwhile. */
  void readUntil(Map<TopicPartition, Long> ends) {
    var unfinished = new HashMap<>(ends);
    long total = 0;
    for (var end : ends.entrySet()) {
      total += backlog(end.getKey(), end.getValue());
    }
    Terminal terminal = output.terminal();
    try (Progress progress =
        terminal.isStdoutTty()
            ? Progress.hidden(terminal)
            : Progress.ofItems(terminal, "Reading", Math.min(total, output.remaining()))) {
      boolean overran = false;
      while (true) {
        unfinished.entrySet().removeIf(end -> consumer.position(end.getKey()) >= end.getValue());
        if (output.remaining() == 0 || unfinished.isEmpty()) {
          return;
        }
        // Reassigning restarts the streams, so only a partition that keeps coming is worth it.
        if (overran) {
          consumer.assign(List.copyOf(unfinished.keySet()));
        }
        List<ConsumerRecord> polled = poll();
        List<ConsumerRecord> due =
            polled.stream()
                .filter(record -> record.offset() < ends.getOrDefault(record.topicPartition(), 0L))
                .toList();
        overran = due.size() < polled.size();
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
