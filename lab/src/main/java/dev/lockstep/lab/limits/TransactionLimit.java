package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** The partitions of a native transaction, which is committed after the restart. */
final class TransactionLimit implements Limit {
  private static final int MOST = Coordination.MAX_PARTITIONS_PER_TRANSACTION;

  private final LimitCluster cluster;
  private Transaction transaction = Transaction.getDefaultInstance();
  private List<Position> partitions = List.of();

  /** Those of one topic whose replica does not die. They take the writes of the rounds. */
  private Set<Position> surviving = Set.of();

  TransactionLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partitions = cluster.wide.mostPartitions();
    transaction = Transactions.claim(cluster, cluster.nameAt(3, "widest"));
    produce(partitions, 0);
    surviving =
        cluster.topics.describe(partitions.get(0).getTopic()).stream()
            .filter(status -> !status.getPreferredLeader().equals(LimitCluster.VICTIM))
            .limit(1024)
            .map(status -> partitions.get(status.getPartition()))
            .collect(Collectors.toSet());
  }

  @Override
  public void write(int round) {
    produce(List.copyOf(surviving), round);
  }

  private void produce(List<Position> to, int sequence) {
    Parallel.forEach(
        to,
        partition ->
            cluster.topics.produce(Transactions.writeTo(partition, transaction, sequence)));
  }

  @Override
  public void exceed() {
    var write = Transactions.writeTo(Topics.partition(cluster.wide.spare(), 0), transaction, 0);
    cluster.grpc.expectRefusal(LogGrpc.getProduceMethod(), write.build(), REASON_TOO_LARGE, MOST);
  }

  @Override
  public void verify() {
    var described =
        cluster.admin().transactions().describe(transaction.getTransactionalId()).orElseThrow();
    Checks.expectCount(
        described.partitions().stream().filter(each -> each.firstOffset().isPresent()).count(),
        MOST,
        "partitions that it blocks");
    Transactions.commit(cluster, transaction);
    Parallel.forEach(
        partitions,
        partition -> {
          FetchResponse read =
              cluster.grpc.call(
                  LogGrpc.getFetchMethod(),
                  FetchRequest.newBuilder().setPosition(partition).build());
          Checks.expectCount(
              read.getRecordsCount(),
              surviving.contains(partition) ? ROUNDS + 1 : 1,
              "committed records");
        });
  }
}
