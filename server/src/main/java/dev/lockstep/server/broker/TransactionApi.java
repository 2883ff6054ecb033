package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_TRANSACTION_OUT_OF_ORDER;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;

import com.google.common.base.Splitter;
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
import dev.lockstep.api.v1.TransactionSummary;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.HolderRow;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import dev.lockstep.server.coordinator.TransactionReports;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** Transactional ids, and the ends of their transactions. */
public record TransactionApi(
    Dispatcher calls, Router router, MetadataCache metadataCache, TransactionReports reports) {

  public CompletableFuture<ClaimTransactionalIdResponse> claim(
      Session session,
      ClaimTransactionalIdRequest request,
      Relay<ClaimTransactionalIdResponse> relay) {
    String id = request.getTransactionalId();
    return calls.coordinatorWrite(
        session,
        Permission.toTransact(id, request.getProducerId()),
        request,
        () -> {
          Coordination.checkName("transactional id", id);
          int timeoutMs =
              Timeouts.checkedMs(
                  "timeout_ms",
                  request.getTimeoutMs(),
                  Coordination.DEFAULT_TRANSACTION_TIMEOUT,
                  Coordination.MAX_TRANSACTION_TIMEOUT);
          var claim =
              Coordinate.newBuilder()
                  .setClaim(ReplicatedFields.of(request).setTimeoutMs(timeoutMs));
          return metadataCache
              .lookUp(metadata -> ProduceApi.checkIssued(request.getProducerId(), metadataCache))
              .thenCompose(
                  issued ->
                      decide(id, claim, relay, ClaimTransactionalIdResponse.getDefaultInstance()));
        });
  }

  public CompletableFuture<EndTransactionResponse> end(
      Session session, EndTransactionRequest request, Relay<EndTransactionResponse> relay) {
    return calls.coordinatorWrite(
        session,
        permissionFor(request.getTransaction()),
        request,
        () -> {
          Transaction transaction = checked(request.getTransaction());
          if (!request.hasCommit()) {
            throw ApiErrors.invalid("Set commit to true, or to false to abort.");
          }
          return decide(
              transaction.getTransactionalId(),
              ending(transaction, request.getCommit()),
              relay,
              EndTransactionResponse.getDefaultInstance());
        });
  }

  private <R> CompletableFuture<R> decide(
      String id, Coordinate.Builder operation, Relay<R> relay, R response) {
    return router.atCoordinator(
        id,
        relay,
        (at, coordinator) -> coordinator.decide(id, operation).thenApply(done -> response));
  }

  private static Coordinate.Builder ending(Transaction transaction, boolean commit) {
    return Coordinate.newBuilder()
        .setEnd(EndTransactionRequest.newBuilder().setTransaction(transaction).setCommit(commit));
  }

  /**
   * A token is a coordinator's number and, if its transactions take several pages, a space and an
   * id.
   */
  public CompletableFuture<ListTransactionsResponse> list(
      Session session, ListTransactionsRequest request, Relay<ListTransactionsResponse> relay) {
    List<String> token = Splitter.on(' ').limit(2).splitToList(request.getPageToken());
    String after = token.size() > 1 ? token.get(1) : "";
    Router.CoordinatorWork<ListTransactionsResponse> list =
        (at, coordinator) ->
            coordinator
                .current()
                .thenApply(state -> page(at, after, state, coordinator.time(), session.caller()));
    return calls.coordinatorRead(
        session,
        Permission.ANY_RULE,
        request,
        () ->
            router.atCoordinatorNumber(
                coordinatorOf(token.get(0)),
                relay,
                ListTransactionsResponse.getDefaultInstance(),
                list));
  }

  private static int coordinatorOf(String pageToken) {
    Integer number = Ints.tryParse(pageToken.isEmpty() ? "0" : pageToken);
    if (number == null || number < 0 || number >= Coordination.COORDINATORS) {
      throw ApiErrors.badPageToken();
    }
    return number;
  }

  private static ListTransactionsResponse page(
      Partition coordinator, String after, Coordinator state, long timeMs, Caller caller) {
    List<TransactionSummary> visible =
        state.activeHolders().stream()
            .filter(
                row ->
                    caller.mayDescribe(
                        RESOURCE_KIND_TRANSACTIONAL_ID, row.getCurrent().getTransactionalId()))
            .map(row -> TransactionReports.summarize(row, timeMs))
            .toList();
    var slice =
        ListPages.slice(after, visible, each -> each.getTransaction().getTransactionalId(), 0);
    var page = ListTransactionsResponse.newBuilder().addAllTransactions(slice.items());
    if (!slice.nextToken().isEmpty()) {
      page.setNextPageToken(coordinator.number() + " " + slice.nextToken());
    } else if (coordinator.number() + 1 < Coordination.COORDINATORS) {
      page.setNextPageToken(Integer.toString(coordinator.number() + 1));
    }
    return page.build();
  }

  public CompletableFuture<DescribeTransactionResponse> describe(
      Session session,
      DescribeTransactionRequest request,
      Relay<DescribeTransactionResponse> relay) {
    String id = request.getTransactionalId();
    return calls.coordinatorRead(
        session,
        Permission.toDescribe(RESOURCE_KIND_TRANSACTIONAL_ID, id),
        request,
        () -> {
          Coordination.checkName("transactional id", id);
          return router.atExistingCoordinator(
              id,
              relay,
              DescribeTransactionResponse::getDefaultInstance,
              coordinator ->
                  describeAt(coordinator, id, session.caller())
                      .thenApply(
                          whole ->
                              request.hasPageToken()
                                  ? ListPages.after(request.getPageToken(), whole)
                                  : whole)
                      .thenCompose(
                          page ->
                              request.getPageToken().isEmpty()
                                  ? reports.withBlockedGroups(
                                      page,
                                      group ->
                                          session.caller().mayDescribe(RESOURCE_KIND_GROUP, group))
                                  : CompletableFuture.completedFuture(page)));
        });
  }

  private CompletableFuture<DescribeTransactionResponse> describeAt(
      ActiveCoordinator coordinator, String id, Caller caller) {
    Predicate<String> visible = topic -> caller.mayDescribe(RESOURCE_KIND_TOPIC, topic);
    var none = CompletableFuture.completedFuture(DescribeTransactionResponse.getDefaultInstance());
    return coordinator
        .current()
        .thenCompose(
            state ->
                state
                    .holder(id)
                    .map(row -> reports.describe(row, coordinator.time(), visible))
                    .orElse(none));
  }

  /** It needs no producer id of the caller's: whoever may claim the id can abort it that way. */
  public CompletableFuture<AbortTransactionResponse> abort(
      Session session, AbortTransactionRequest request, Relay<AbortTransactionResponse> relay) {
    String id = request.getTransaction().getTransactionalId();
    return calls.coordinatorWrite(
        session,
        Permission.onTransactionalId(id),
        request,
        session.audited(
            Change.of(request),
            () -> {
              Transaction transaction = checked(request.getTransaction());
              return router.atExistingCoordinator(
                  id,
                  relay,
                  () -> {
                    throw notBegun(transaction);
                  },
                  coordinator -> abortAt(coordinator, transaction));
            }));
  }

  /** To abort one that has not begun would use up the epoch that its producer is about to take. */
  private static CompletableFuture<AbortTransactionResponse> abortAt(
      ActiveCoordinator coordinator, Transaction transaction) {
    String id = transaction.getTransactionalId();
    return coordinator
        .current()
        .thenCompose(
            state -> {
              HolderRow row = state.holder(id).orElseThrow(() -> notBegun(transaction));
              if (row.getCurrent().equals(transaction) && row.getParticipantsCount() == 0) {
                throw notBegun(transaction);
              }
              return coordinator.decide(id, ending(transaction, /* commit= */ false));
            })
        .thenApply(done -> AbortTransactionResponse.getDefaultInstance());
  }

  private static ApiException notBegun(Transaction transaction) {
    return new ApiException(
        REASON_TRANSACTION_OUT_OF_ORDER,
        "Transaction %s of %s has not begun, so there is nothing to abort."
            .formatted(transaction.getEpoch(), UserText.quote(transaction.getTransactionalId())));
  }

  static Permission permissionFor(Transaction transaction) {
    return Permission.toTransact(transaction.getTransactionalId(), transaction.getProducerId());
  }

  static Transaction checked(Transaction transaction) {
    Coordination.checkName("transactional id", transaction.getTransactionalId());
    if (transaction.getProducerId() <= 0 || transaction.getEpoch() < 0) {
      throw ApiErrors.invalid("A transaction needs its producer id, and an epoch from 0.");
    }
    return ReplicatedFields.of(transaction);
  }
}
