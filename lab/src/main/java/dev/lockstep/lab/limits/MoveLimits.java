package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;

import com.google.common.base.Suppliers;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.ListMovesRequest;
import dev.lockstep.api.v1.PauseBalancingRequest;
import dev.lockstep.api.v1.SetMoveThrottleRequest;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.MoveAdmin;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.function.Supplier;

/**
 * The moves and copies that are under way at once, their least throttle and the longest pause of
 * balancing.
 */
final class MoveLimits implements Limit {

  private static final String TOPIC = "moved";
  private static final int MOVED = 12;
  private static final int COPIES = 4;
  private static final int REPAIRS = 8;
  private static final int LEAST_THROTTLE = 256 << 10;
  private static final Duration LONGEST_PAUSE = Duration.ofDays(365);

  private final LimitCluster cluster;
  private final MoveAdmin moves;
  private final Supplier<NumberedRecords> records;

  MoveLimits(LimitCluster cluster) {
    this.cluster = cluster;
    moves = cluster.admin().moves();
    records =
        Suppliers.memoize(() -> NumberedRecords.at(Cluster.NODES.get(2), cluster, TOPIC, 1 << 20));
  }

  @Override
  public void reach() {
    moves.pauseBalancing(LONGEST_PAUSE);
    cluster.topics.create(TOPIC, Cluster.NODES.size() * MOVED, 1);
    records.get().append(24);
  }

  /** To the second node, and back to the third. */
  @Override
  public void write(int round) {
    moveAllTo(Cluster.NODES.get(round));
  }

  @Override
  public void exceed() {
    cluster.grpc.expectRefusal(
        AdminGrpc.getSetMoveThrottleMethod(),
        SetMoveThrottleRequest.newBuilder().setBytesPerSecond(LEAST_THROTTLE - 1).build(),
        REASON_INVALID_REQUEST,
        "256KiB");
    cluster.grpc.expectRefusal(
        AdminGrpc.getPauseBalancingMethod(),
        PauseBalancingRequest.newBuilder().setDurationMs(LONGEST_PAUSE.toMillis() + 1).build(),
        REASON_INVALID_REQUEST,
        LONGEST_PAUSE.toDays());
  }

  @Override
  public void verify() {
    Checks.expect(moves.list().balancingPausedUntil().isPresent(), "balancing to be paused still");
    moveAllTo(LimitCluster.VICTIM);
    records.get().expectAllAt(LimitCluster.VICTIM);
    throttled(
        LEAST_THROTTLE,
        () -> {
          cluster.admin().setReplicas(TOPIC, 2);
          cluster.await(REPAIRS + " moves", () -> moves.list().totalMoves() >= REPAIRS);
          Checks.expect(
              !Waiting.within(Duration.ofSeconds(5), () -> moves.list().totalMoves() > REPAIRS),
              "at most " + REPAIRS + " moves for missing replicas");
        });
    cluster.awaitHealthy();
  }

  private void moveAllTo(String node) {
    var copies = new LongSummaryStatistics();
    throttled(
        48 << 20,
        () -> {
          Parallel.forEach(
              records.get().partitions, partition -> moves.start(partition, List.of(node)));
          records.get().append(1);
          cluster.await(
              "the moves to end",
              () -> {
                copies.accept(moves.list().moves().stream().filter(MoveLimits::isCopying).count());
                return cluster.nodes().stream()
                    .filter(NodeProcess::isUp)
                    .noneMatch(this::knowsOfMoves);
              });
        });
    Checks.expect(
        copies.getMax() > 1 && copies.getMax() <= COPIES,
        "up to %s copies at once, but saw %s".formatted(COPIES, copies.getMax()));
  }

  private boolean knowsOfMoves(NodeProcess node) {
    return cluster
            .grpc
            .once(
                node.name(), AdminGrpc.getListMovesMethod(), ListMovesRequest.getDefaultInstance())
            .getTotalMoves()
        > 0;
  }

  /** One that is done may lack the last record. */
  private static boolean isCopying(ClusterStatus.Move move) {
    return move.copiedBytes() > 0 && move.copiedBytes() < 0.9 * move.totalBytes();
  }

  private void throttled(int bytesPerSecond, Runnable action) {
    moves.throttle(bytesPerSecond);
    try {
      action.run();
    } finally {
      moves.removeThrottle();
    }
  }
}
