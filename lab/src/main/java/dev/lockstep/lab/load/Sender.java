package dev.lockstep.lab.load;

import com.google.common.primitives.Longs;
import dev.lockstep.lab.host.LabException;
import dev.lockstep.lab.system.Goal;
import dev.lockstep.lab.system.Topic;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * Sends numbered records to a topic, in one of three rhythms. A record that fails fails the run.
 */
public final class Sender implements AutoCloseable {
  private static final int RECORDS_PER_CLOCK_READ = 64;

  /** Told of each acknowledged record of a paced load, with {@code nanoTime}s. */
  public interface Acknowledgements {
    void acknowledged(long intendedAt, long now);
  }

  private final Topic topic;
  private final Topic.Writer writer;
  private final Values values;
  private final byte[] value;
  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
  private final Topic.Outcome noteFailure = this::note;
  private long sent;

  public Sender(Topic topic, Goal goal, Values values) {
    this(topic, goal, values, 0);
  }

  /** Goes on where another sender, which sent so many, has stopped. */
  public Sender(Topic topic, Goal goal, Values values, long sent) {
    this.sent = sent;
    this.topic = topic;
    this.values = values;
    writer = topic.writer(goal);
    value = new byte[values.bytes()];
  }

  public long sent() {
    return sent;
  }

  /** Sends records with keys, which spread them over all partitions, and waits for them. */
  public void spread(int records) {
    for (int i = 0; i < records; i++) {
      send(Longs.toByteArray(sent), noteFailure);
    }
    flush();
  }

  /** Sends all the records as fast as the client takes them. They must be the topic's first. */
  public void load(RepeatedKeys keys) {
    while (sent < keys.records() && failure.get() == null) {
      send(Longs.toByteArray(keys.keyOf((int) sent)), noteFailure);
    }
    flush();
  }

  /** Sends records without keys as fast as the client takes them, until either bound. */
  public void flood(Duration duration, long maxBytes) {
    long end = System.nanoTime() + duration.toNanos();
    long last =
        Math.min(sent + maxBytes / values.bytes(), Integer.MAX_VALUE - RECORDS_PER_CLOCK_READ);
    while (System.nanoTime() - end < 0 && sent < last && failure.get() == null) {
      for (int i = 0; i < RECORDS_PER_CLOCK_READ; i++) {
        send(null, noteFailure);
      }
    }
    flush();
  }

  /**
   * Sends records with keys on a fixed schedule. Times count from when a record was due, not from
   * when the client took it, so that a stall is charged to every record that it held up.
   */
  public void pace(Schedule schedule, BooleanSupplier goOn, Acknowledgements listener) {
    for (long number = 0; goOn.getAsBoolean() && failure.get() == null; number++) {
      long due = schedule.dueAt(number);
      for (long wait; (wait = due - System.nanoTime()) > 0; ) {
        LockSupport.parkNanos(wait);
      }
      send(
          Longs.toByteArray(sent),
          failed -> {
            note(failed);
            listener.acknowledged(due, System.nanoTime());
          });
    }
    flush();
  }

  /**
   * Sends each record when the one before is acknowledged, and returns the times in nanoseconds.
   */
  public Histogram oneAtATime(Duration duration) {
    var times = new Histogram(3);
    for (long end = System.nanoTime() + duration.toNanos(); System.nanoTime() - end < 0; ) {
      var acknowledgedAt = new CompletableFuture<Long>();
      long start = System.nanoTime();
      send(
          null,
          failed -> {
            note(failed);
            acknowledgedAt.complete(System.nanoTime());
          });
      times.recordValue(acknowledgedAt.join() - start);
    }
    flush();
    return times;
  }

  /** Reads back everything sent so far, and returns how long that took. */
  public Duration readBack() {
    return ReadCheck.readBack(topic, values, sent);
  }

  private void send(byte @Nullable [] key, Topic.Outcome outcome) {
    values.fill(sent++, value);
    writer.send(key, value, outcome);
  }

  private void note(@Nullable Throwable failed) {
    if (failed != null) {
      failure.compareAndSet(null, failed);
    }
  }

  private void flush() {
    writer.flush();
    Throwable failed = failure.get();
    if (failed != null) {
      throw new LabException("A record was not acknowledged", failed);
    }
  }

  @Override
  public void close() {
    writer.close();
  }
}
