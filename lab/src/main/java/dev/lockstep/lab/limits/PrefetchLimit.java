package dev.lockstep.lab.limits;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.util.List;

/** What a node sends to a consumer that has stopped polling. */
final class PrefetchLimit implements Limit {

  private static final int WINDOW_MIB = 8;

  /** Beside the window: what is prefetched, what is being polled, and what waits at the node. */
  private static final int MOST_MIB = WINDOW_MIB + 2 + 1 + 2;

  private static final String SENT = "lockstep_consumed_bytes_total ";

  private final LimitCluster cluster;
  private final NumberedRecords records;

  PrefetchLimit(LimitCluster cluster) {
    this.cluster = cluster;
    records =
        new NumberedRecords(
            cluster.client(), List.of(new TopicPartition("prefetch", 0)), 256 << 10);
  }

  @Override
  public void reach() {
    cluster.topics.create(records.partitions.get(0).topic());
    records.append(128);
  }

  @Override
  public void write(int round) {
    records.append(64);
    stopPolling();
  }

  @Override
  public void exceed() {
    stopPolling();
  }

  @Override
  public void verify() {
    records.expectAllAt(LimitCluster.VICTIM);
  }

  private void stopPolling() {
    String node = cluster.grpc.liveNode();
    double before = sentMib(node);
    try (Consumer consumer = cluster.client().consumer().replica(node).maxPollRecords(1).build()) {
      consumer.assign(records.partitions);
      Checks.expectCount(consumer.poll(GrpcCalls.TIMEOUT).size(), 1, "record");
      cluster.await("a full window", () -> sentMib(node) - before >= WINDOW_MIB);
      Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(2));
      double sent = sentMib(node) - before;
      Checks.expect(
          sent <= MOST_MIB, "at most %s MiB to be sent, not %s".formatted(MOST_MIB, sent));
      records.expectRest(consumer, 1);
    }
  }

  private double sentMib(String node) {
    return cluster
            .diagnostics(node, "metrics.txt")
            .filter(line -> line.startsWith(SENT))
            .mapToDouble(line -> Double.parseDouble(line.substring(SENT.length())))
            .findAny()
            .orElseThrow()
        / (1 << 20);
  }
}
