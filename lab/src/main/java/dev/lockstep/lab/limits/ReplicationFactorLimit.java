package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.wire.Limits;
import java.util.Collections;
import java.util.List;

/** The replicas of a partition, on as many nodes. */
final class ReplicationFactorLimit implements Limit {
  private static final int MOST = Limits.MAX_REPLICAS;

  private final LimitCluster cluster;
  private List<Position> partitions = List.of();
  private long producer;

  ReplicationFactorLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  /** Each node leads one partition. */
  @Override
  public void reach() {
    partitions = Topics.partitionsOf(List.of(cluster.topics.create("everywhere", MOST, MOST)));
    producer = cluster.grpc.registerProducer();
  }

  @Override
  public void write(int round) {
    Parallel.forEach(
        partitions,
        partition -> cluster.topics.produce(Topics.writeTo(partition, producer, round - 1)));
  }

  @Override
  public void exceed() {
    cluster.grpc.expectRefusal(
        AdminGrpc.getCreateTopicMethod(),
        Topics.creation("more", 1, MOST + 1).build(),
        REASON_TOO_LARGE,
        "limit is " + MOST);
  }

  @Override
  public void verify() {
    partitions.forEach(
        partition ->
            cluster.topics.expectStored(
                partition, 0, Collections.nCopies(ROUNDS, Sizes.recordWith(1))));
    cluster.await(
        "every replica to have every record",
        () ->
            cluster.topics.describe(partitions.get(0).getTopic()).stream()
                    .flatMap(status -> status.getReplicasList().stream())
                    .filter(replica -> replica.getEndOffset() == ROUNDS)
                    .count()
                == MOST * MOST);
  }
}
