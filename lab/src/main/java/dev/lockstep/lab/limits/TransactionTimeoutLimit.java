package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.EndTransactionRequest;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Two transactions with the longest timeout. One commits just in time, and the other runs out. */
final class TransactionTimeoutLimit implements Limit {
  private final LimitCluster cluster;
  private final Timeout timeout =
      new Timeout("the transaction", Coordination.MAX_TRANSACTION_TIMEOUT);
  private Position partition = Position.getDefaultInstance();
  private Transaction abandoned = Transaction.getDefaultInstance();
  private Transaction inTime = Transaction.getDefaultInstance();

  TransactionTimeoutLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partition = Topics.partition(cluster.topics.create("timeout"), 0);
    abandoned = Transactions.claim(cluster, cluster.nameAt(0, "abandoned"));
    inTime = Transactions.claim(cluster, cluster.nameAt(0, "in-time"));
  }

  /** The abandoned one writes first, and so hides the other's records until it ends. */
  @Override
  public void write(int round) {
    if (round == 1) {
      timeout.start();
    }
    cluster.topics.produce(Transactions.writeTo(partition, abandoned, round - 1));
    cluster.topics.produce(Transactions.writeTo(partition, inTime, round - 1));
  }

  @Override
  public void exceed() {
    cluster.grpc.expectRefusal(
        TransactionsGrpc.getClaimTransactionalIdMethod(),
        Transactions.claimOf(abandoned).toBuilder()
            .setTimeoutMs(Transactions.TIMEOUT_MS + 1)
            .build(),
        Reason.REASON_INVALID_REQUEST,
        Transactions.TIMEOUT_MS);
  }

  @Override
  public void verify() {
    BooleanSupplier hasEnded = () -> cluster.topics.endOf(partition) > 0;
    timeout.expectRunningUntilNearEnd(hasEnded);
    Transactions.commit(cluster, inTime);
    timeout.expectEnd(hasEnded);
    cluster.grpc.expectRefusal(
        TransactionsGrpc.getEndTransactionMethod(),
        EndTransactionRequest.newBuilder().setTransaction(abandoned).setCommit(true).build(),
        Reason.REASON_TRANSACTION_EXPIRED,
        "abandoned");
    List<Long> visible =
        cluster
            .grpc
            .call(
                LogGrpc.getFetchMethod(), FetchRequest.newBuilder().setPosition(partition).build())
            .getRecordsList()
            .stream()
            .map(Record::getOffset)
            .toList();
    Checks.expect(visible.equals(List.of(1L, 3L)), "the committed records alone, not " + visible);
  }
}
