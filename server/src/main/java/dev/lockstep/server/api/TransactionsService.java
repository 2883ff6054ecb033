package dev.lockstep.server.api;

import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.ClaimTransactionalIdResponse;
import dev.lockstep.api.v1.EndTransactionRequest;
import dev.lockstep.api.v1.EndTransactionResponse;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.server.api.Forwarder.Call;
import dev.lockstep.server.cluster.Catalog;
import dev.lockstep.wire.Coordination;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.CompletableFuture;

/** The {@code lockstep.v1.Transactions} service. */
final class TransactionsService extends TransactionsGrpc.TransactionsImplBase {
  private final CoordinatedCalls calls;
  private final Catalog catalog;

  TransactionsService(CoordinatedCalls calls, Catalog catalog) {
    this.calls = calls;
    this.catalog = catalog;
  }

  @Override
  public void claimTransactionalId(
      ClaimTransactionalIdRequest request, StreamObserver<ClaimTransactionalIdResponse> caller) {
    String id = request.getTransactionalId();
    ClaimTransactionalIdRequest.Builder claim = request.toBuilder();
    calls.write(
        Call.write(TransactionsGrpc.getClaimTransactionalIdMethod(), request),
        caller,
        id,
        () -> {
          Coordination.checkName("transactional id", id);
          claim.setTimeoutMs(
              CoordinatedCalls.timeoutMs(
                  "timeout_ms",
                  request.getTimeoutMs(),
                  Coordination.DEFAULT_TRANSACTION_TIMEOUT,
                  Coordination.MAX_TRANSACTION_TIMEOUT));
          return catalog.lookUp(metadata -> issued(request.getProducerId()));
        },
        (coordinator, tenure) ->
            tenure
                .decide(id, Coordinate.newBuilder().setClaim(claim))
                .thenApply(done -> ClaimTransactionalIdResponse.getDefaultInstance()));
  }

  /** A made-up id could be too high for any real producer to take the transactional id over. */
  private long issued(long producerId) {
    if (producerId <= 0 || !catalog.knowsProducer(producerId)) {
      throw Appends.notIssued(producerId);
    }
    return producerId;
  }

  @Override
  public void endTransaction(
      EndTransactionRequest request, StreamObserver<EndTransactionResponse> caller) {
    String id = request.getTransaction().getTransactionalId();
    calls.write(
        Call.write(TransactionsGrpc.getEndTransactionMethod(), request),
        caller,
        id,
        () -> {
          check(request.getTransaction());
          if (!request.hasCommit()) {
            throw Errors.invalid("Set commit to true, or to false to abort.");
          }
          return CompletableFuture.completedFuture(null);
        },
        (coordinator, tenure) ->
            tenure
                .decide(id, Coordinate.newBuilder().setEnd(request))
                .thenApply(done -> EndTransactionResponse.getDefaultInstance()));
  }

  static void check(Transaction transaction) {
    Coordination.checkName("transactional id", transaction.getTransactionalId());
    if (transaction.getProducerId() <= 0 || transaction.getEpoch() < 0) {
      throw Errors.invalid("A transaction needs its holder's producer id, and an epoch from 0.");
    }
  }
}
