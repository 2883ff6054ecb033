package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.EndTransactionRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.wire.Coordination;

/** The calls of a native transaction with the longest timeout. */
final class Transactions {
  static final int TIMEOUT_MS = (int) Coordination.MAX_TRANSACTION_TIMEOUT.toMillis();

  private Transactions() {}

  /** The first transaction of a new producer, which has yet to claim the id. */
  static Transaction register(LimitCluster cluster, String id) {
    return Transaction.newBuilder()
        .setTransactionalId(id)
        .setProducerId(cluster.grpc.registerProducer())
        .build();
  }

  static Transaction claim(LimitCluster cluster, String id) {
    Transaction first = register(cluster, id);
    cluster.grpc.call(TransactionsGrpc.getClaimTransactionalIdMethod(), claimOf(first));
    return first;
  }

  static ClaimTransactionalIdRequest claimOf(Transaction transaction) {
    return ClaimTransactionalIdRequest.newBuilder()
        .setTransactionalId(transaction.getTransactionalId())
        .setProducerId(transaction.getProducerId())
        .setTimeoutMs(TIMEOUT_MS)
        .build();
  }

  static ProduceRequest.Builder writeTo(Position partition, Transaction transaction, int sequence) {
    return Topics.writeTo(partition, transaction.getProducerId(), sequence)
        .setTransactionalId(transaction.getTransactionalId());
  }

  static void commit(LimitCluster cluster, Transaction transaction) {
    cluster.grpc.call(
        TransactionsGrpc.getEndTransactionMethod(),
        EndTransactionRequest.newBuilder().setTransaction(transaction).setCommit(true).build());
  }
}
