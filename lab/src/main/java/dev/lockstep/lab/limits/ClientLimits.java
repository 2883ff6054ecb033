package dev.lockstep.lab.limits;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.wire.Limits;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** The Java client, with its largest batches, buffer, messages and polls. */
final class ClientLimits implements Limit {
  private static final String TOPIC = "client";
  private static final int BYTES = Limits.MAX_BATCH_BYTES;
  private static final int POLL_BYTES = 8 << 20;
  private static final int RECORD_BYTES = 1000;

  /** In a round: enough for four full batches. */
  private static final int RECORDS = 4 * BYTES / RECORD_BYTES;

  private final LimitCluster cluster;

  ClientLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    cluster.topics.create(TOPIC);
  }

  /** It lingers, so that batches leave only once they are full. */
  @Override
  public void write(int round) {
    try (Producer producer =
        cluster
            .client()
            .producer()
            .maxBatchBytes(BYTES)
            .bufferBytes(Integer.MAX_VALUE)
            .linger(GrpcCalls.TIMEOUT)
            .build()) {
      var sent =
          IntStream.range((round - 1) * RECORDS, round * RECORDS)
              .mapToObj(number -> producer.send(ProducerRecord.of(TOPIC, null, valueOf(number))))
              .toList();
      producer.flush();
      sent.forEach(CompletableFuture::join);
    }
  }

  @Override
  public void exceed() {
    Lockstep client = cluster.client();
    expectRefusal(() -> client.producer().maxBatchBytes(BYTES + 1), BYTES);
    expectRefusal(() -> client.producer().bufferBytes(Integer.MAX_VALUE + 1L), Integer.MAX_VALUE);
    expectRefusal(() -> client.consumer().fetchBytes(BYTES + 1), BYTES);
  }

  private static void expectRefusal(Supplier<?> option, int limit) {
    Checks.expectRefusal(
        () -> {
          try {
            return "no refusal from " + option.get().getClass().getSimpleName();
          } catch (IllegalArgumentException e) {
            return e.toString();
          }
        },
        limit);
  }

  @Override
  public void verify() {
    try (Consumer consumer =
        cluster
            .client()
            .consumer()
            .replica(LimitCluster.VICTIM)
            .fetchBytes(BYTES)
            .maxPollRecords(Integer.MAX_VALUE)
            .build()) {
      consumer.assign(consumer.partitionsOf(TOPIC));
      var read = new AtomicInteger();
      cluster.await(
          "all records",
          () -> {
            List<ConsumerRecord> polled = consumer.poll(Duration.ofSeconds(1));
            Checks.expect(
                polled.size() <= (POLL_BYTES + BYTES) / RECORD_BYTES, "a poll to stop near 8 MiB");
            polled.forEach(
                record ->
                    Checks.expect(
                        Arrays.equals(record.value(), valueOf(read.getAndIncrement())),
                        "each record once, in order"));
            return read.get() == ROUNDS * RECORDS;
          });
    }
  }

  private static byte[] valueOf(int number) {
    return ByteBuffer.allocate(RECORD_BYTES).putInt(number).array();
  }
}
