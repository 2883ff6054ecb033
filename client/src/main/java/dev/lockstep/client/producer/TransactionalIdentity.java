package dev.lockstep.client.producer;

import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.EndTransactionRequest;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.HedgedCall;
import java.time.Duration;

/** A producer's ownership of a transactional id, and the name of its next transaction. */
final class TransactionalIdentity {
  /** A decision waits for a commit in every partition, and each repeat is a write. */
  private static final Duration HEDGE_DELAY = Duration.ofSeconds(1);

  private final ClusterClient cluster;
  private final ClaimTransactionalIdRequest.Builder request;
  private volatile Transaction current = Transaction.getDefaultInstance();

  TransactionalIdentity(ClusterClient cluster, String transactionalId, Duration timeout) {
    this.cluster = cluster;
    request =
        ClaimTransactionalIdRequest.newBuilder()
            .setTransactionalId(transactionalId)
            .setTimeoutMs((int) timeout.toMillis());
    renew();
  }

  Transaction current() {
    return current;
  }

  /** Takes the id with a new producer id, which aborts whatever the last owner had open. */
  void renew() {
    // After a failure, the same claim again: it may have been granted.
    if (request.getProducerId() == current.getProducerId()) {
      request
          .setProducerId(new EpochPool(cluster).register().getProducerId())
          .setReplacesProducerId(current.getProducerId());
    }
    cluster
        .ask(TransactionsGrpc.getClaimTransactionalIdMethod(), request.build(), null, HEDGE_DELAY)
        .await();
    current =
        Transaction.newBuilder()
            .setTransactionalId(request.getTransactionalId())
            .setProducerId(request.getProducerId())
            .build();
  }

  boolean needsRenewal() {
    return current.getEpoch() == Integer.MAX_VALUE
        || request.getProducerId() != current.getProducerId();
  }

  HedgedCall<?, ?> end(boolean commit) {
    var end = EndTransactionRequest.newBuilder().setTransaction(current).setCommit(commit);
    return cluster.ask(TransactionsGrpc.getEndTransactionMethod(), end.build(), null, HEDGE_DELAY);
  }

  /** Call once the end is confirmed. */
  void advance() {
    current = current.toBuilder().setEpoch(current.getEpoch() + 1).build();
  }
}
