package dev.lockstep.lab.rig;

import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.ResyncRequiredException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.Reading;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Reads a partition from its beginning, and begins again when it is told to. For one thread. */
public final class LockstepReader implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(100);

  private final String name;
  private final Consumer consumer;
  private final TopicPartition partition;
  private final java.util.function.Consumer<Reading> abandoned;
  private final List<Entry> entries = new ArrayList<>();
  private long startOffset;

  /** What it had read when it had to begin again goes to {@code abandoned}. */
  public LockstepReader(
      String name,
      ConsumerBuilder builder,
      TopicPartition partition,
      java.util.function.Consumer<Reading> abandoned) {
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
        entries.add(Entry.of(record.offset(), id, record.key(), record.value()));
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
    long deadline = System.nanoTime() + Duration.ofMinutes(1).toNanos();
    while (end > 0 && poll() < end) {
      if (System.nanoTime() - deadline > 0) {
        throw new IllegalStateException(
            name + " did not get to offset " + end + " of " + partition);
      }
    }
  }

  private void beginAt(long offset) {
    if (!entries.isEmpty()) {
      abandoned.accept(reading(Reading.Kind.PARTIAL));
    }
    entries.clear();
    startOffset = offset;
    consumer.seek(partition, offset);
  }

  /** What it has read since it last began. */
  public Reading reading(Reading.Kind kind) {
    return new Reading(name, kind, partition, startOffset, List.copyOf(entries));
  }

  @Override
  public void close() {
    consumer.close();
  }
}
