package dev.lockstep.lab.driver.lockstep;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Stopwatch;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.ResyncRequiredException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.PartitionRead;
import dev.lockstep.lab.history.ReadRecord;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/**
 * Reads a partition from its beginning, and begins again when the log requires it. For one thread.
 */
public final class PartitionReader implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(100);

  private static final Duration READ_TIMEOUT = Duration.ofMinutes(1);

  private final String name;
  private final Consumer consumer;
  private final TopicPartition partition;
  private final java.util.function.Consumer<PartitionRead> abandoned;
  private final List<ReadRecord> entries = new ArrayList<>();
  private long startOffset;

  /** What it had read when it had to begin again goes to {@code abandoned}. */
  public PartitionReader(
      String name,
      ConsumerBuilder builder,
      TopicPartition partition,
      java.util.function.Consumer<PartitionRead> abandoned) {
    this.name = name;
    this.partition = partition;
    this.abandoned = abandoned;
    consumer = builder.build();
    consumer.assign(List.of(partition));
    beginAt(0);
  }

  /** Returns the offset that it will read next. */
  public long poll() {
    try {
      for (ConsumerRecord record : consumer.poll(POLL)) {
        byte[] id = record.headers().size() == 1 ? record.headers().get(0).value() : null;
        entries.add(ReadRecord.of(record.offset(), id, record.key(), record.value()));
      }
    } catch (ResyncRequiredException e) {
      beginAt(0);
    } catch (OffsetOutOfRangeException e) {
      if (e.offset() >= e.startOffset()) {
        throw e;
      }
      beginAt(e.startOffset());
    }
    return consumer.position(partition);
  }

  public void readTo(long end) {
    pollUntil(
        name + " to reach offset " + end + " of " + partition, () -> end == 0 || poll() >= end);
  }

  /** Gives the action every record below the end offsets. */
  public static void readToEnds(
      Consumer consumer,
      Map<TopicPartition, Long> ends,
      java.util.function.Consumer<ConsumerRecord> action) {
    consumer.assign(ends.keySet());
    pollUntil(
        "a reader to reach " + ends,
        () -> {
          consumer.poll(POLL).stream()
              .filter(record -> record.offset() < requireNonNull(ends.get(record.topicPartition())))
              .forEach(action);
          return ends.entrySet().stream()
              .allMatch(e -> consumer.position(e.getKey()) >= e.getValue());
        });
  }

  /** With no pause, since a poll waits by itself. The caller may try again with a new reader. */
  private static void pollUntil(String what, BooleanSupplier poll) {
    Stopwatch waited = Stopwatch.createStarted();
    while (!poll.getAsBoolean()) {
      if (waited.elapsed().compareTo(READ_TIMEOUT) > 0) {
        throw new IllegalStateException(Waiting.timedOut(what, READ_TIMEOUT));
      }
    }
  }

  private void beginAt(long offset) {
    if (!entries.isEmpty()) {
      abandoned.accept(reading(PartitionRead.Scope.PARTIAL));
    }
    entries.clear();
    startOffset = offset;
    consumer.seek(partition, offset);
  }

  /** What it has read since it last began. */
  public PartitionRead reading(PartitionRead.Scope scope) {
    return new PartitionRead(name, scope, partition, startOffset, List.copyOf(entries));
  }

  @Override
  public void close() {
    consumer.close();
  }
}
