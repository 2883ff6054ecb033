package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Reason.REASON_TRANSACTION_OUT_OF_ORDER;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;

import com.google.common.primitives.Ints;
import dev.lockstep.api.v1.AbortTransactionRequest;
import dev.lockstep.api.v1.AbortTransactionResponse;
import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.ClaimTransactionalIdResponse;
import dev.lockstep.api.v1.DescribeTransactionRequest;
import dev.lockstep.api.v1.DescribeTransactionResponse;
import dev.lockstep.api.v1.EndTransactionRequest;
import dev.lockstep.api.v1.EndTransactionResponse;
import dev.lockstep.api.v1.ListTransactionsRequest;
import dev.lockstep.api.v1.ListTransactionsResponse;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.HolderRow;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import dev.lockstep.server.coordinator.TransactionReports;
import dev.lockstep.server.listener.grpc.Forwarder.Call;
import dev.lockstep.server.security.Caller;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.CompletableFuture;

/** The {@code lockstep.v1.Transactions} service. */
final class TransactionsService extends TransactionsGrpc.TransactionsImplBase {
  private final CoordinatedCalls calls;
  private final TransactionReports reports;
  private final MetadataCache metadataCache;

  TransactionsService(
      CoordinatedCalls calls, TransactionReports reports, MetadataCache metadataCache) {
    this.reports = reports;
    this.calls = calls;
    this.metadataCache = metadataCache;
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
          return metadataCache.lookUp(metadata -> issued(request.getProducerId()));
        },
        (coordinator, active) ->
            active
                .decide(id, Coordinate.newBuilder().setClaim(claim))
                .thenApply(done -> ClaimTransactionalIdResponse.getDefaultInstance()));
  }

  /** A made-up id could be too high for any real producer to take the transactional id over. */
  private long issued(long producerId) {
    if (producerId <= 0 || !metadataCache.knowsProducer(producerId)) {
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
        (coordinator, active) ->
            active
                .decide(id, Coordinate.newBuilder().setEnd(request))
                .thenApply(done -> EndTransactionResponse.getDefaultInstance()));
  }

  /** A page is one coordinator's, which bounds its size. */
  @Override
  public void listTransactions(
      ListTransactionsRequest request, StreamObserver<ListTransactionsResponse> caller) {
    var call = Call.read(TransactionsGrpc.getListTransactionsMethod(), request);
    Replies.toRead(
        caller,
        () ->
            calls.atCoordinator(
                call,
                coordinatorOf(request.getPageToken()),
                ListTransactionsResponse.getDefaultInstance(),
                (coordinator, active) ->
                    active
                        .current()
                        .thenApply(
                            state -> page(coordinator, state, active.time(), call.caller()))));
  }

  private static int coordinatorOf(String pageToken) {
    Integer number = Ints.tryParse(pageToken.isEmpty() ? "0" : pageToken);
    if (number == null || number < 0 || number >= Coordination.COORDINATORS) {
      throw Errors.invalid("page_token must be empty, or the next_page_token of an answer.");
    }
    return number;
  }

  private static ListTransactionsResponse page(
      Partition coordinator, Coordinator state, long timeMs, Caller asker) {
    ListTransactionsResponse.Builder page = ListTransactionsResponse.newBuilder();
    for (HolderRow row : state.activeHolders()) {
      if (asker.sees(RESOURCE_KIND_TRANSACTIONAL_ID, row.getCurrent().getTransactionalId())) {
        page.addTransactions(TransactionReports.summarize(row, timeMs));
      }
    }
    int next = coordinator.number() + 1;
    return page.setNextPageToken(next < Coordination.COORDINATORS ? Integer.toString(next) : "")
        .build();
  }

  @Override
  public void describeTransaction(
      DescribeTransactionRequest request, StreamObserver<DescribeTransactionResponse> caller) {
    var call = Call.read(TransactionsGrpc.getDescribeTransactionMethod(), request);
    String id = request.getTransactionalId();
    Replies.toRead(
        caller,
        () ->
            calls.aboutTransactionalId(
                call,
                id,
                DescribeTransactionResponse::getDefaultInstance,
                active -> describe(active, id, call.caller())));
  }

  private CompletableFuture<DescribeTransactionResponse> describe(
      ActiveCoordinator active, String id, Caller asker) {
    return active
        .current()
        .thenCompose(
            state ->
                state
                    .holder(id)
                    .map(
                        row ->
                            reports.describe(
                                row,
                                active.time(),
                                topic -> asker.sees(RESOURCE_KIND_TOPIC, topic)))
                    .orElseGet(
                        () ->
                            CompletableFuture.completedFuture(
                                DescribeTransactionResponse.getDefaultInstance())));
  }

  @Override
  public void abortTransaction(
      AbortTransactionRequest request, StreamObserver<AbortTransactionResponse> caller) {
    Transaction transaction = request.getTransaction();
    Replies.toWrite(
        caller,
        () -> {
          check(transaction);
          return calls.aboutTransactionalId(
              Call.write(TransactionsGrpc.getAbortTransactionMethod(), request),
              transaction.getTransactionalId(),
              () -> {
                throw notBegun(transaction);
              },
              active -> abort(active, transaction));
        });
  }

  /** To abort one that has not begun would use up the epoch that its producer is about to take. */
  private static CompletableFuture<AbortTransactionResponse> abort(
      ActiveCoordinator active, Transaction transaction) {
    String id = transaction.getTransactionalId();
    var end = EndTransactionRequest.newBuilder().setTransaction(transaction).setCommit(false);
    return active
        .current()
        .thenCompose(
            state -> {
              HolderRow row = state.holder(id).orElseThrow(() -> notBegun(transaction));
              if (row.getCurrent().equals(transaction) && row.getParticipantsCount() == 0) {
                throw notBegun(transaction);
              }
              return active.decide(id, Coordinate.newBuilder().setEnd(end));
            })
        .thenApply(done -> AbortTransactionResponse.getDefaultInstance());
  }

  private static ApiException notBegun(Transaction transaction) {
    return new ApiException(
        REASON_TRANSACTION_OUT_OF_ORDER,
        "Transaction %s of %s has not begun, so there is nothing to abort."
            .formatted(transaction.getEpoch(), UserText.quote(transaction.getTransactionalId())));
  }

  static void check(Transaction transaction) {
    Coordination.checkName("transactional id", transaction.getTransactionalId());
    if (transaction.getProducerId() <= 0 || transaction.getEpoch() < 0) {
      throw Errors.invalid("A transaction needs its holder's producer id, and an epoch from 0.");
    }
  }
}
