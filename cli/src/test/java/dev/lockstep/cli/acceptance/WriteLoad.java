package dev.lockstep.cli.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.cli.fixture.Sandbox;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;

/**
 * Writes numbered records to every partition without pause. If each is stored once and in order,
 * record N of a partition is at offset N, so that is what every acknowledgement must say.
 */
final class WriteLoad implements AutoCloseable {
  private static final int IN_FLIGHT_PER_PARTITION = 50;
  private static final Executor OWN_THREAD = task -> new Thread(task, "load").start();

  private final String topic;
  private final Producer producer;
  private final AtomicLongArray acknowledged;
  private final List<CompletableFuture<Void>> writers;
  private volatile boolean stopping;

  WriteLoad(Lockstep client, String topic, int partitions) {
    this.topic = topic;
    producer = client.producer().build();
    acknowledged = new AtomicLongArray(partitions);
    writers =
        IntStream.range(0, partitions)
            .mapToObj(partition -> CompletableFuture.runAsync(() -> write(partition), OWN_THREAD))
            .toList();
  }

  static String value(int partition, long number) {
    return partition + "/" + number + "/" + "x".repeat(100);
  }

  long acknowledged(int partition) {
    return acknowledged.get(partition);
  }

  /** Waits until every partition has acknowledged records that were sent after this call. */
  void awaitProgress(String when) {
    for (int partition = 0; partition < writers.size(); partition++) {
      int watched = partition;
      long target = acknowledged(watched) + 10 * IN_FLIGHT_PER_PARTITION;
      Sandbox.await("partition " + watched + " to take writes " + when)
          .failFast(() -> assertThat(writers).allSatisfy(writer -> writer.getNow(null)))
          .until(() -> acknowledged(watched) > target);
    }
  }

  /** Sends no more, and fails unless everything sent was acknowledged. */
  void finish() {
    stopping = true;
    writers.forEach(CompletableFuture::join);
  }

  private void write(int partition) {
    var inFlight = new ArrayDeque<CompletableFuture<Acknowledgement>>();
    long sent = 0;
    while (!stopping || !inFlight.isEmpty()) {
      if (!stopping && inFlight.size() < IN_FLIGHT_PER_PARTITION) {
        byte[] value = value(partition, sent++).getBytes(UTF_8);
        inFlight.add(producer.send(ProducerRecord.of(topic, null, value).withPartition(partition)));
      } else if (!inFlight.isEmpty()) {
        assertThat(inFlight.remove().join())
            .isEqualTo(new Acknowledgement(partition, acknowledged(partition)));
        acknowledged.incrementAndGet(partition);
      }
    }
  }

  @Override
  public void close() {
    stopping = true;
    producer.close(Duration.ZERO);
  }
}
