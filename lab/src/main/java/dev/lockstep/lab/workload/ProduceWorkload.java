package dev.lockstep.lab.workload;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.producer.Acks;
import dev.lockstep.client.producer.Compression;
import dev.lockstep.client.producer.ProducerBuilder;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.ProducerDriver;
import dev.lockstep.lab.driver.RecordingProducer;
import dev.lockstep.lab.driver.kafka.KafkaClients;
import dev.lockstep.lab.driver.lockstep.LockstepProducerDriver;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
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

  private static final ImmutableList<TopicPartition> LOGS =
      ImmutableList.copyOf(Iterables.concat(WorkloadTopics.LOG, WorkloadTopics.EXPIRING));

  private final WorkerPool workers = new WorkerPool(11);
  private final List<ProducerDriver> drivers = new ArrayList<>();
  private final SetMultimap<String, TopicPartition> kafkaWriters = LinkedHashMultimap.create();
  private final Recorder recorder;

  ProduceWorkload(Supplier<Lockstep> clients, Recorder recorder, SplittableRandom random) {
    this.recorder = recorder;
    Lockstep one = clients.get();
    Lockstep other = clients.get();

    append(newProducer("long-timeout", one.producer().deliveryTimeout(LONG_TIMEOUT)), LOGS);
    append(
        newProducer(
            "short-timeout",
            other.producer().deliveryTimeout(SHORT_TIMEOUT).compression(Compression.LZ4)),
        LOGS);
    append(
        newProducer(
            "all", other.producer().deliveryTimeout(SHORT_TIMEOUT.multipliedBy(2)).acks(Acks.ALL)),
        WorkloadTopics.LOG);
    update(
        newProducer("table", one.producer().deliveryTimeout(SHORT_TIMEOUT.multipliedBy(3))),
        "k",
        random.split());
    for (Lockstep client : List.of(one, other)) {
      var writer = new ConditionalWriter(client, recorder, client.producer().buildConditional());
      SplittableRandom own = random.split();
      workers.repeat(
          PAUSE.multipliedBy(3), () -> writer.appendIfKeyUnchanged("k" + own.nextInt(2)));
      workers.repeat(PAUSE.multipliedBy(3), writer::appendIfEndUnchanged);
    }
  }

  /**
   * They write to the same partitions as the native producers, with keys of their own in a table.
   */
  void addKafkaClients(KafkaClients kafka, SplittableRandom random) {
    append(newKafkaProducer("kafka-long-timeout", kafka, LONG_TIMEOUT, "none", LOGS), LOGS);
    append(newKafkaProducer("kafka-short-timeout", kafka, SHORT_TIMEOUT, "lz4", LOGS), LOGS);
    update(
        newKafkaProducer(
            "kafka-table", kafka, SHORT_TIMEOUT.multipliedBy(3), "zstd", WorkloadTopics.TABLE),
        "kafka-k",
        random.split());
  }

  /** A write of any producer shows that a partition works, but not that Kafka's clients recover. */
  void awaitKafkaWrites(LivenessMonitor liveness) {
    long now = recorder.now();
    kafkaWriters.forEach(
        (writer, partition) ->
            liveness.await(
                partition + " to take a write of " + writer,
                () -> recorder.hasAcknowledgedSince(writer, partition, now)));
  }

  private RecordingProducer newKafkaProducer(
      String name,
      KafkaClients kafka,
      Duration timeout,
      String compression,
      List<TopicPartition> partitions) {
    kafkaWriters.putAll(name, partitions);
    var settings = new HashMap<>(KafkaTimeouts.ofProducer(timeout));
    settings.put("compression.type", compression);
    return newProducer(name, kafka.producer(settings));
  }

  private RecordingProducer newProducer(String name, ProducerBuilder builder) {
    return newProducer(name, new LockstepProducerDriver(builder.build()));
  }

  private RecordingProducer newProducer(String name, ProducerDriver driver) {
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

  private void update(RecordingProducer producer, String keyPrefix, SplittableRandom random) {
    var writes = new AtomicLong();
    workers.repeat(
        PAUSE,
        () -> {
          long key = writes.incrementAndGet() / WRITES_PER_NEW_KEY + random.nextInt(LIVE_KEYS);
          WorkloadTopics.TABLE.forEach(
              p -> producer.send(p, keyPrefix + key, /* tombstone= */ random.nextInt(3) == 0));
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
