package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.util.Collections;
import java.util.List;

/**
 * The limits while a node runs 0.1.0. Three nodes then have no room for all partitions of a full
 * transaction with three replicas, so some have one, and are written only before a node dies.
 */
final class UpgradeLimits implements Limit {

  private static final int IN_TRANSACTION = 1024;
  private static final int NAME_LENGTH = 128;
  private static final int REPLICAS = Limits.MAX_REPLICAS_PER_NODE_IN_UPGRADE;
  private static final int REPLICAS_UNDER_OLD_CONTROLLER = 4096;
  private static final int UNREPLICATED_PER_NODE = 19;

  private final LimitCluster cluster;
  private Transaction transaction = Transaction.getDefaultInstance();
  private List<Position> replicated = List.of();
  private List<Position> unreplicated = List.of();
  private Position outsideTransaction = Position.getDefaultInstance();

  UpgradeLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    cluster.await("a controller of this release", this::deposeOldController);
    transaction = Transactions.claim(cluster, cluster.nameAt(0, "upgrade", NAME_LENGTH));
    replicated = create("upgrade", REPLICAS - Coordination.COORDINATORS - UNREPLICATED_PER_NODE, 3);
    List<Position> rest = create("unreplicated", 3 * UNREPLICATED_PER_NODE, 1);
    unreplicated = rest.subList(0, IN_TRANSACTION - replicated.size());
    outsideTransaction = rest.get(unreplicated.size());
    write(unreplicated, 0);
    write(0);
  }

  private List<Position> create(String topic, int partitions, int replicas) {
    List<Position> created =
        Topics.partitionsOf(List.of(cluster.topics.create(topic, partitions, replicas)));
    // A node that seems to be down would get none of the next topic's.
    cluster.awaitHealthy();
    return created;
  }

  /** Returns true if there was none. */
  private boolean deposeOldController() {
    if (!isControllerOld()) {
      return true;
    }
    NodeProcess old = cluster.testbed.process(LimitCluster.SURVIVOR);
    old.stop();
    old.start();
    cluster.awaitHealthy();
    return false;
  }

  private boolean isControllerOld() {
    return cluster
        .grpc
        .call(AdminGrpc.getDescribeClusterMethod(), DescribeClusterRequest.getDefaultInstance())
        .getController()
        .equals(LimitCluster.SURVIVOR);
  }

  @Override
  public void write(int round) {
    write(replicated, round);
  }

  private void write(List<Position> partitions, int round) {
    Parallel.forEach(
        partitions,
        partition -> cluster.topics.produce(Transactions.writeTo(partition, transaction, round)));
  }

  @Override
  public void exceed() {
    cluster.grpc.expectRefusal(
        LogGrpc.getProduceMethod(),
        Transactions.writeTo(outsideTransaction, transaction, 0).build(),
        REASON_TOO_LARGE,
        IN_TRANSACTION);
    // The victim's death may have made it the controller again.
    int limit = isControllerOld() ? REPLICAS_UNDER_OLD_CONTROLLER : REPLICAS;
    cluster.grpc.expectRefusal(
        AdminGrpc.getCreateTopicMethod(),
        Topics.creation("more", limit - REPLICAS + 1, 3).build(),
        REASON_TOO_LARGE,
        limit);
  }

  @Override
  public void verify() {
    Transactions.commit(cluster, transaction);
    Parallel.forEach(
        replicated,
        partition ->
            cluster.topics.expectStored(
                partition, 0, Collections.nCopies(ROUNDS + 1, Sizes.recordWith(1))));
    Checks.expectCount(
        unreplicated.stream().mapToLong(cluster.topics::endOf).sum(),
        unreplicated.size(),
        "records in the partitions with one replica");
  }
}
