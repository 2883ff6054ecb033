package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.wire.Coordination;
import java.util.Collections;
import java.util.List;

/**
 * The transactional ids of a coordinator, all with an open transaction, in as few partitions as
 * fit.
 */
final class TransactionalIdLimits implements Limit {
  private static final int IDS = Coordination.MAX_IDS_PER_COORDINATOR;
  private static final int OPEN = Coordination.MAX_OPEN_PER_PARTITION;

  private final LimitCluster cluster;
  private List<Position> partitions = List.of();
  private List<Transaction> transactions = List.of();

  TransactionalIdLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partitions = Topics.partitionsOf(List.of(cluster.topics.create("open", IDS / OPEN, 3)));
    transactions =
        Parallel.map(IDS, number -> Transactions.claim(cluster, cluster.nameAt(0, "id" + number)));
    produce(IDS, 0);
  }

  /** Those of the first partition write in the rounds too. */
  @Override
  public void write(int round) {
    produce(OPEN, round);
  }

  private void produce(int count, int sequence) {
    Parallel.forEach(
        count,
        number ->
            cluster.topics.produce(
                Transactions.writeTo(
                    partitions.get(number / OPEN), transactions.get(number), sequence)));
  }

  @Override
  public void exceed() {
    var claim = Transactions.claimOf(Transactions.register(cluster, cluster.nameAt(0, "more")));
    cluster.grpc.expectRefusal(
        TransactionsGrpc.getClaimTransactionalIdMethod(), claim, REASON_TOO_LARGE, IDS);
    Transaction elsewhere = Transactions.claim(cluster, cluster.nameAt(1, "more"));
    cluster.grpc.expectRefusal(
        LogGrpc.getProduceMethod(),
        Transactions.writeTo(partitions.get(0), elsewhere, 0).build(),
        REASON_OVERLOADED,
        OPEN);
    Transactions.commit(cluster, elsewhere);
  }

  @Override
  public void verify() {
    Checks.expectCount(
        cluster.admin().transactions().list().stream()
            .filter(each -> each.transactionalId().startsWith("id"))
            .count(),
        IDS,
        "open transactions");
    Parallel.forEach(transactions, transaction -> Transactions.commit(cluster, transaction));
    for (Position partition : partitions) {
      int records = partition.getPartition() == 0 ? (ROUNDS + 1) * OPEN : OPEN;
      Checks.expectCount(cluster.topics.endOf(partition), records, "committed records");
      cluster.topics.expectStored(partition, 0, Collections.nCopies(records, Sizes.recordWith(1)));
    }
  }
}
