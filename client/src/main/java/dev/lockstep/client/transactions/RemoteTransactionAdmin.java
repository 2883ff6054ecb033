package dev.lockstep.client.transactions;

import dev.lockstep.api.v1.AbortTransactionRequest;
import dev.lockstep.api.v1.DescribeTransactionRequest;
import dev.lockstep.api.v1.DescribeTransactionResponse;
import dev.lockstep.api.v1.ListTransactionsRequest;
import dev.lockstep.api.v1.ListTransactionsResponse;
import dev.lockstep.api.v1.TransactionSummary;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.Pages;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Internal: get a {@link TransactionAdmin} from {@code Lockstep.admin().transactions()}. */
public record RemoteTransactionAdmin(ClusterClient cluster) implements TransactionAdmin {

  @Override
  public List<TransactionOverview> list() {
    var all = new ArrayList<TransactionOverview>();
    var request = ListTransactionsRequest.newBuilder();
    do {
      ListTransactionsResponse page =
          cluster.call(TransactionsGrpc.getListTransactionsMethod(), request.build());
      page.getTransactionsList().forEach(summary -> all.add(overview(summary)));
      request.setPageToken(page.getNextPageToken());
    } while (!request.getPageToken().isEmpty());
    return all.stream().sorted(Comparator.comparing(TransactionOverview::transactionalId)).toList();
  }

  @Override
  public Optional<TransactionStatus> describe(String transactionalId) {
    var request = DescribeTransactionRequest.newBuilder().setTransactionalId(transactionalId);
    var answer =
        Pages.merge(
            DescribeTransactionResponse.newBuilder(),
            token ->
                cluster.call(
                    TransactionsGrpc.getDescribeTransactionMethod(),
                    request.setPageToken(token).build()),
            DescribeTransactionResponse::getNextPageToken);
    return answer.hasSummary()
        ? Optional.of(
            new TransactionStatus(
                overview(answer.getSummary()),
                answer.getPartitionsList().stream().map(RemoteTransactionAdmin::partition).toList(),
                List.copyOf(answer.getBlockedGroupsList()),
                answer.getBlockedGroupsIncomplete()))
        : Optional.empty();
  }

  @Override
  public void abort(TransactionOverview transaction) {
    var request = AbortTransactionRequest.newBuilder();
    request
        .getTransactionBuilder()
        .setTransactionalId(transaction.transactionalId())
        .setProducerId(transaction.producerId())
        .setEpoch(transaction.epoch());
    cluster.call(TransactionsGrpc.getAbortTransactionMethod(), request.build());
  }

  private static TransactionOverview overview(TransactionSummary wire) {
    return new TransactionOverview(
        wire.getTransaction().getTransactionalId(),
        wire.getTransaction().getProducerId(),
        wire.getTransaction().getEpoch(),
        switch (wire.getState()) {
          case TRANSACTION_STATE_IDLE -> TransactionOverview.State.IDLE;
          case TRANSACTION_STATE_COMMITTING -> TransactionOverview.State.COMMITTING;
          case TRANSACTION_STATE_ABORTING -> TransactionOverview.State.ABORTING;
          default -> TransactionOverview.State.OPEN;
        },
        Duration.ofMillis(wire.getAgeMs()),
        Duration.ofMillis(wire.getTimeoutMs()),
        wire.getPartitions());
  }

  private static TransactionStatus.Partition partition(DescribeTransactionResponse.Partition wire) {
    return new TransactionStatus.Partition(
        new TopicPartition(wire.getTopic(), wire.getPartition()),
        wire.hasFirstOffset() ? OptionalLong.of(wire.getFirstOffset()) : OptionalLong.empty());
  }
}
