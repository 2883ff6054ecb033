package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_EXPIRED;
import static dev.lockstep.api.v1.Reason.REASON_SEQUENCE_TOO_OLD;

import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.wire.Limits;
import java.util.List;

/**
 * The producers that a partition remembers, and the batches of each. One more evicts the idlest.
 */
final class ProducerLimit implements Limit {
  private static final int PRODUCERS = 4096;
  private static final int WINDOW = Limits.DEDUPLICATION_WINDOW;

  private final LimitCluster cluster;
  private Position partition = Position.getDefaultInstance();
  private long evicted;
  private List<Long> producers = List.of();

  /** The first producer fills its window before the rounds. */
  private int batchesOfFirst;

  ProducerLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partition = Topics.partition(cluster.topics.create("producers"), 0);
    evicted = cluster.grpc.registerProducer();
    cluster.topics.produce(Topics.writeTo(partition, evicted, 0));
    producers = Parallel.map(PRODUCERS, number -> cluster.grpc.registerProducer());
    while (batchesOfFirst < WINDOW) {
      cluster.topics.produce(Topics.writeTo(partition, producers.get(0), batchesOfFirst++));
    }
    write(0);
  }

  @Override
  public void write(int round) {
    cluster.topics.produce(Topics.writeTo(partition, producers.get(0), batchesOfFirst++));
    Parallel.forEach(
        others(), producer -> cluster.topics.produce(Topics.writeTo(partition, producer, round)));
  }

  private List<Long> others() {
    return producers.subList(1, PRODUCERS);
  }

  @Override
  public void exceed() {
    var produce = LogGrpc.getProduceMethod();
    cluster.grpc.expectRefusal(
        produce, Topics.writeTo(partition, evicted, 0).build(), REASON_PRODUCER_EXPIRED, evicted);
    cluster.grpc.expectRefusal(
        produce,
        Topics.writeTo(partition, producers.get(0), batchesOfFirst - WINDOW - 1).build(),
        REASON_SEQUENCE_TOO_OLD,
        WINDOW + " batches");
  }

  @Override
  public void verify() {
    expectDuplicate(producers.get(0), batchesOfFirst - WINDOW);
    Parallel.forEach(others(), producer -> expectDuplicate(producer, 0));
    Checks.expectCount(
        cluster.topics.endOf(partition), 1 + WINDOW + (ROUNDS + 1L) * PRODUCERS, "records");
  }

  private void expectDuplicate(long producer, int sequence) {
    Checks.expect(
        cluster.topics.produce(Topics.writeTo(partition, producer, sequence)).getDuplicate(),
        "a retry to be recognized");
  }
}
