package dev.lockstep.lab.workload;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.producer.Acks;
import dev.lockstep.client.producer.Compression;
import dev.lockstep.client.producer.ProducerBuilder;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.ProducerDriver;
import dev.lockstep.lab.driver.RecordingProducer;
import dev.lockstep.lab.driver.lockstep.LockstepProducerDriver;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * The producers of a run: with long timeouts and short ones, so that retries and failures both
 * occur.
 */
final class ProduceWorkload implements AutoCloseable {
  private static final Duration LONG_TIMEOUT = Duration.ofSeconds(30);
  private static final Duration SHORT_TIMEOUT = Duration.ofSeconds(2);

  /** More load would only slow the nodes' starts, and leave time for fewer faults. */
  private static final Duration PAUSE = Duration.ofMillis(100);

  private static final int LARGE_EVERY = 25;

  /** A key is written for about five seconds, and then left with its last value or deleted. */
  private static final int LIVE_KEYS = 10;

  private static final int WRITES_PER_NEW_KEY = 5;

  private final WorkerPool workers = new WorkerPool(8);
  private final List<ProducerDriver> drivers = new ArrayList<>();
  private final Recorder recorder;

  ProduceWorkload(Supplier<Lockstep> clients, Recorder recorder, SplittableRandom random) {
    this.recorder = recorder;
    Lockstep one = clients.get();
    Lockstep other = clients.get();
    List<TopicPartition> logs =
        ImmutableList.copyOf(Iterables.concat(WorkloadTopics.LOG, WorkloadTopics.EXPIRING));
    append(newProducer("long-timeout", one.producer().deliveryTimeout(LONG_TIMEOUT)), logs);
    append(
        newProducer(
            "short-timeout",
            other.producer().deliveryTimeout(SHORT_TIMEOUT).compression(Compression.LZ4)),
        logs);
    append(
        newProducer(
            "all", other.producer().deliveryTimeout(SHORT_TIMEOUT.multipliedBy(2)).acks(Acks.ALL)),
        WorkloadTopics.LOG);
    update(
        newProducer("table", one.producer().deliveryTimeout(SHORT_TIMEOUT.multipliedBy(3))),
        random.split());
    for (Lockstep client : List.of(one, other)) {
      var writer = new ConditionalWriter(client, recorder, client.producer().buildConditional());
      SplittableRandom own = random.split();
      workers.repeat(
          PAUSE.multipliedBy(3), () -> writer.appendIfKeyUnchanged("k" + own.nextInt(2)));
      workers.repeat(PAUSE.multipliedBy(3), writer::appendIfEndUnchanged);
    }
  }

  private RecordingProducer newProducer(String name, ProducerBuilder builder) {
    var driver = new LockstepProducerDriver(builder.build());
    drivers.add(driver);
    return new RecordingProducer(name, driver, recorder);
  }

  private void append(RecordingProducer producer, List<TopicPartition> partitions) {
    var steps = new AtomicLong();
    workers.repeat(
        PAUSE,
        () -> {
          String key = steps.incrementAndGet() % LARGE_EVERY == 0 ? Invocation.LARGE_KEY : "small";
          partitions.forEach(partition -> producer.send(partition, key, /* tombstone= */ false));
        });
  }

  private void update(RecordingProducer producer, SplittableRandom random) {
    var writes = new AtomicLong();
    workers.repeat(
        PAUSE,
        () -> {
          long key = writes.incrementAndGet() / WRITES_PER_NEW_KEY + random.nextInt(LIVE_KEYS);
          WorkloadTopics.TABLE.forEach(
              p -> producer.send(p, "k" + key, /* tombstone= */ random.nextInt(3) == 0));
        });
  }

  /** Returns when every record has its outcome. */
  void stop() {
    workers.stop(recorder);
    Waiting.until("the last writes' outcomes", () -> recorder.pendingWrites() == 0);
  }

  @Override
  public void close() {
    workers.close();
    drivers.forEach(ProducerDriver::close);
  }
}
