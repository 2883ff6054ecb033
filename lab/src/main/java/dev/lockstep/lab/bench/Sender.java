package dev.lockstep.lab.bench;

import com.google.common.primitives.Longs;
import dev.lockstep.lab.driver.ProducerDriver;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.support.LabException;
import java.time.Duration;
import java.util.BitSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * Sends numbered records to a topic, at full speed, on a schedule or one at a time. A record that
 * fails fails the run.
 */
final class Sender implements AutoCloseable {
  private static final int RECORDS_PER_CLOCK_READ = 64;

  /** Called for each acknowledged record of a paced load, with {@code nanoTime}s. */
  interface Acknowledgements {
    void acknowledged(long intendedAt, long now);
  }

  private final Topic topic;
  private final ProducerDriver producer;
  private final Payloads values;
  private final byte[] value;
  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
  private final ProducerDriver.Callback noteFailure = this::note;
  private long sent;

  Sender(Topic topic, ProducerProfile profile, Payloads values) {
    this(topic, profile, values, 0);
  }

  /** Goes on where another sender, which sent so many, has stopped. */
  Sender(Topic topic, ProducerProfile profile, Payloads values, long sent) {
    this.sent = sent;
    this.topic = topic;
    this.values = values;
    producer = topic.producer(profile);
    value = new byte[values.bytes()];
  }

  long sent() {
    return sent;
  }

  /** Sends records with keys, which spread them over all partitions, and waits for them. */
  void spread(int records) {
    for (int i = 0; i < records; i++) {
      send(Longs.toByteArray(sent), noteFailure);
    }
    flush();
  }

  /** Sends all the records as fast as the client takes them. They must be the topic's first. */
  void load(RepeatedKeys keys) {
    while (sent < keys.records() && failure.get() == null) {
      send(Longs.toByteArray(keys.keyOf((int) sent)), noteFailure);
    }
    flush();
  }

  /** Sends records without keys as fast as the client takes them, until either bound. */
  void flood(Duration duration, long maxBytes) {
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
  void pace(SendSchedule schedule, BooleanSupplier goOn, Acknowledgements listener) {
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
  Histogram oneAtATime(Duration duration) {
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
  Duration readBack() {
    return ReadVerifier.readBack(topic, values, sent, new BitSet());
  }

  private void send(byte @Nullable [] key, ProducerDriver.Callback callback) {
    values.fill(sent++, value);
    producer.send(topic.name(), key, value, callback);
  }

  private void note(@Nullable Throwable failed) {
    if (failed != null) {
      failure.compareAndSet(null, failed);
    }
  }

  private void flush() {
    producer.flush();
    Throwable failed = failure.get();
    if (failed != null) {
      throw new LabException("A record was not acknowledged", failed);
    }
  }

  @Override
  public void close() {
    producer.close();
  }
}
