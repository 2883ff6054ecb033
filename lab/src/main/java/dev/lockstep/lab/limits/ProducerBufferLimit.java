package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.Position;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Compression;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;

/** A producer's largest buffer, filled while there is no quorum. */
final class ProducerBufferLimit implements Limit {

  private static final int BYTES = Integer.MAX_VALUE;
  private static final int VALUE_BYTES = 16 << 10;

  /** A record counts as 64 bytes more than it is encoded, which is under 32 more than its value. */
  private static final int LEAST = BYTES / (VALUE_BYTES + 64 + 32);

  private static final int TOO_MANY = BYTES / (VALUE_BYTES + 64) + 1;

  private final LimitCluster cluster;
  private final TopicPartition partition = new TopicPartition("buffer", 0);
  private final NumberedRecords records;

  ProducerBufferLimit(LimitCluster cluster) {
    this.cluster = cluster;
    records = new NumberedRecords(cluster.client(), List.of(partition), VALUE_BYTES);
  }

  @Override
  public void reach() {
    Checks.expect(
        Runtime.getRuntime().maxMemory() > 2L * BYTES, "the lab's own heap to be over 4 GiB");
    cluster.topics.create(partition.topic());
  }

  /** The records compress well, which spares the nodes and counts for nothing in the buffer. */
  @Override
  public void write(int round) {
    try (Producer producer =
        cluster
            .client()
            .producer()
            .bufferBytes(BYTES)
            .compression(Compression.LZ4)
            .maxBlock(Duration.ofMillis(1))
            .build()) {
      // It looks the topic up.
      send(producer, 0).join();
      records.add(1);
      List<CompletableFuture<Acknowledgement>> sent;
      try (var target =
          new Target(cluster, cluster.grpc.liveNode(), Position.getDefaultInstance())) {
        target.leaveResponsive(1);
        sent = IntStream.range(0, TOO_MANY).mapToObj(number -> send(producer, number)).toList();
      }
      int stored = (int) sent.stream().filter(ProducerBufferLimit::fitted).count();
      Checks.expect(
          stored >= LEAST && stored < TOO_MANY,
          "room for %s records, not %s".formatted(LEAST, stored));
      records.add(stored);
    }
  }

  private CompletableFuture<Acknowledgement> send(Producer producer, int number) {
    return producer.send(
        NumberedRecords.recordOf(partition, records.count() + number, VALUE_BYTES));
  }

  private static boolean fitted(CompletableFuture<Acknowledgement> sent) {
    try {
      sent.join();
      return true;
    } catch (CompletionException e) {
      if (e.getCause() instanceof LockstepException failure
          && failure.reason() == Reason.BUFFER_FULL) {
        return false;
      }
      throw e;
    }
  }

  /** Each round does. */
  @Override
  public void exceed() {}

  @Override
  public void verify() {
    records.expectAllAt(LimitCluster.VICTIM);
  }
}
