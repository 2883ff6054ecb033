package dev.lockstep.server.broker.console;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import dev.lockstep.api.v1.DescribeTransactionRequest;
import dev.lockstep.api.v1.DescribeTransactionResponse;
import dev.lockstep.api.v1.ListTransactionsRequest;
import dev.lockstep.api.v1.TransactionSummary;
import dev.lockstep.internal.console.TransactionView;
import dev.lockstep.internal.console.TransactionsView;
import dev.lockstep.internal.console.ViewRequest;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.broker.TransactionApi;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The transactions that are open or ending. */
public record TransactionViews(BlockingCalls calls, TransactionApi transactions) {
  /** Those that the caller may describe, from the coordinators that answer. */
  public TransactionsView list(Session session, ViewRequest request, Relay.Factory relays) {
    return calls.read(
        session,
        Permission.ANY_RULE,
        () -> {
          List<Optional<List<TransactionSummary>>> answers =
              BlockingCalls.forEach(
                  IntStream.range(0, Coordination.COORDINATORS).boxed().toList(),
                  number ->
                      listFrom(session, number.toString(), relays)
                          .thenApply(Optional::of)
                          .exceptionally(unreachable -> Optional.empty()));
          Rows<TransactionSummary> rows =
              Rows.of(
                  answers.stream().flatMap(Optional::stream).flatMap(List::stream).toList(),
                  request);
          return TransactionsView.newBuilder()
              .addAllTransactions(rows.page())
              .setPaging(rows.paging())
              .setIncomplete(answers.contains(Optional.empty()))
              .build();
        });
  }

  /** A page token with a space continues at the same coordinator. */
  private CompletableFuture<List<TransactionSummary>> listFrom(
      Session session, String token, Relay.Factory relays) {
    var request = ListTransactionsRequest.newBuilder().setPageToken(token).build();
    return transactions
        .list(session, request, relays.of(session, request))
        .thenCompose(
            page ->
                page.getNextPageToken().contains(" ")
                    ? listFrom(session, page.getNextPageToken(), relays)
                        .thenApply(
                            rest ->
                                Stream.concat(page.getTransactionsList().stream(), rest.stream())
                                    .toList())
                    : CompletableFuture.completedFuture(page.getTransactionsList()));
  }

  public TransactionView transaction(Session session, ViewRequest request, Relay.Factory relays) {
    String id = request.getName();
    return calls.read(
        session,
        Permission.toDescribe(RESOURCE_KIND_TRANSACTIONAL_ID, id),
        () -> {
          DescribeTransactionResponse.Builder whole = describe(session, id, relays);
          var rows = Rows.of(List.copyOf(whole.getPartitionsList()), request);
          return TransactionView.newBuilder()
              .setStatus(whole.clearPartitions().addAllPartitions(rows.page()))
              .setPaging(rows.paging())
              .setMayAbort(session.caller().may(RIGHT_WRITE, RESOURCE_KIND_TRANSACTIONAL_ID, id))
              .build();
        });
  }

  private DescribeTransactionResponse.Builder describe(
      Session session, String id, Relay.Factory relays) {
    DescribeTransactionResponse.Builder whole = DescribeTransactionResponse.newBuilder();
    do {
      var request =
          DescribeTransactionRequest.newBuilder()
              .setTransactionalId(id)
              .setPageToken(whole.getNextPageToken())
              .build();
      whole
          .clearNextPageToken()
          .mergeFrom(transactions.describe(session, request, relays.of(session, request)).join());
    } while (!whole.getNextPageToken().isEmpty());
    return whole;
  }
}
