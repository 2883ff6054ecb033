package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.wire.Coordination;
import java.util.Collections;
import java.util.List;

/**
 * The limits while a node runs 0.1.0. The replicas stay far below the number that is refused, since
 * that release cannot carry so many.
 */
final class UpgradeLimits implements Limit {

  private static final int IN_TRANSACTION = 1024;
  private static final int NAME_LENGTH = 128;
  private static final int REPLICAS_ACCEPTED = 4096;

  private final LimitCluster cluster;
  private Transaction transaction = Transaction.getDefaultInstance();

  /** One more than the transaction may have. */
  private List<Position> partitions = List.of();

  UpgradeLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    transaction = Transactions.claim(cluster, cluster.nameAt(0, "upgrade", NAME_LENGTH));
    partitions =
        Topics.partitionsOf(List.of(cluster.topics.create("upgrade", IN_TRANSACTION + 1, 3)));
    cluster.awaitHealthy();
    write(0);
  }

  @Override
  public void write(int round) {
    Parallel.forEach(
        partitions.subList(0, IN_TRANSACTION),
        partition -> cluster.topics.produce(Transactions.writeTo(partition, transaction, round)));
  }

  @Override
  public void exceed() {
    cluster.grpc.expectRefusal(
        LogGrpc.getProduceMethod(),
        Transactions.writeTo(partitions.get(IN_TRANSACTION), transaction, 0).build(),
        REASON_TOO_LARGE,
        IN_TRANSACTION);
    int room = REPLICAS_ACCEPTED - Coordination.COORDINATORS - partitions.size();
    cluster.grpc.expectRefusal(
        AdminGrpc.getCreateTopicMethod(),
        Topics.creation("more", room + 1, 3).build(),
        REASON_TOO_LARGE,
        REPLICAS_ACCEPTED);
  }

  @Override
  public void verify() {
    Transactions.commit(cluster, transaction);
    Parallel.forEach(
        partitions.subList(0, IN_TRANSACTION),
        partition ->
            cluster.topics.expectStored(
                partition, 0, Collections.nCopies(ROUNDS + 1, Sizes.recordWith(1))));
  }
}
