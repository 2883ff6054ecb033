package dev.lockstep.lab.bench;

import com.google.common.primitives.Longs;
import dev.lockstep.lab.driver.ProducerDriver;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.support.LabException;
import java.time.Duration;
import java.util.BitSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.SynchronizedHistogram;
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

  Payloads values() {
    return values;
  }

  /** Sends one record to each partition, and waits for them. */
  void toEachPartition() {
    for (int partition = 0; partition < topic.partitions(); partition++) {
      producer.send(topic.name(), partition, nextValue(), noteFailure);
    }
    flush();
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
    while (sent < keys.records()) {
      send(Longs.toByteArray(keys.keyOf((int) sent)), noteFailure);
    }
    flush();
  }

  /** Sends records without keys as fast as the client takes them, until either bound. */
  void flood(Duration duration, long maxBytes) {
    long end = System.nanoTime() + duration.toNanos();
    long last =
        Math.min(sent + maxBytes / values.bytes(), Integer.MAX_VALUE - RECORDS_PER_CLOCK_READ);
    while (System.nanoTime() - end < 0 && sent < last) {
      for (int i = 0; i < RECORDS_PER_CLOCK_READ; i++) {
        send(null, noteFailure);
      }
    }
    flush();
  }

  /** Sends records without keys on a schedule that is too dense to wait for each. */
  void stream(SendSchedule schedule, BooleanSupplier goOn) {
    for (long number = 0; goOn.getAsBoolean(); number += RECORDS_PER_CLOCK_READ) {
      parkUntil(schedule.dueAt(number));
      for (int i = 0; i < RECORDS_PER_CLOCK_READ; i++) {
        send(null, noteFailure);
      }
    }
    flush();
  }

  /** Paces records for so long, and returns their times in nanoseconds. */
  Histogram paceFor(Duration duration, int perSecond) {
    long last = sent + Math.max(1, perSecond * duration.toMillis() / 1000);
    return paceWhile(() -> sent < last, perSecond);
  }

  /** The same until something else is done. */
  Histogram paceUntil(Future<?> end, int perSecond) {
    return paceWhile(() -> !end.isDone(), perSecond);
  }

  private Histogram paceWhile(BooleanSupplier goOn, int perSecond) {
    Histogram times = new SynchronizedHistogram(3);
    pace(
        new SendSchedule(System.nanoTime(), perSecond),
        goOn,
        (due, now) -> times.recordValue(now - due));
    return times;
  }

  /**
   * Sends records with keys on a fixed schedule. Times count from when a record was due, not from
   * when the client took it, so that a stall is charged to every record that it held up.
   */
  void pace(SendSchedule schedule, BooleanSupplier goOn, Acknowledgements listener) {
    for (long number = 0; goOn.getAsBoolean(); number++) {
      long due = schedule.dueAt(number);
      parkUntil(due);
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
    producer.send(topic.name(), key, nextValue(), callback);
  }

  /** It stops at the first failure, since each further send could block for minutes. */
  private byte[] nextValue() {
    checkAcknowledged();
    values.fill(sent++, value);
    return value;
  }

  private static void parkUntil(long due) {
    for (long wait; (wait = due - System.nanoTime()) > 0; ) {
      LockSupport.parkNanos(wait);
    }
  }

  private void note(@Nullable Throwable failed) {
    if (failed != null) {
      failure.compareAndSet(null, failed);
    }
  }

  private void flush() {
    producer.flush();
    checkAcknowledged();
  }

  private void checkAcknowledged() {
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
