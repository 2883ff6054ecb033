package dev.lockstep.client.admin;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Stopwatch;
import com.google.common.primitives.Ints;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.CancelMoveRequest;
import dev.lockstep.api.v1.CancelMoveResponse;
import dev.lockstep.api.v1.ListMovesRequest;
import dev.lockstep.api.v1.ListMovesResponse;
import dev.lockstep.api.v1.MovePartitionRequest;
import dev.lockstep.api.v1.PauseBalancingRequest;
import dev.lockstep.api.v1.PauseBalancingResponse;
import dev.lockstep.api.v1.SetMoveThrottleRequest;
import dev.lockstep.api.v1.UnpinPartitionsRequest;
import dev.lockstep.client.admin.MoveAdmin.Cancellation;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

record RemoteMoveAdmin(RemoteAdmin admin, ClusterClient cluster) implements MoveAdmin {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(250);

  @Override
  public void start(TopicPartition partition, List<String> nodes) {
    cluster.call(AdminGrpc.getMovePartitionMethod(), moveOf(partition, nodes).build());
  }

  @Override
  public void startIgnoringRacks(TopicPartition partition, List<String> nodes) {
    cluster.call(
        AdminGrpc.getMovePartitionMethod(), moveOf(partition, nodes).setIgnoreRacks(true).build());
  }

  private static MovePartitionRequest.Builder moveOf(TopicPartition partition, List<String> nodes) {
    return MovePartitionRequest.newBuilder()
        .setTopic(partition.topic())
        .setPartition(partition.partition())
        .addAllNodes(nodes);
  }

  @Override
  public List<String> await(TopicPartition partition, Consumer<ClusterStatus.Move> progress) {
    var request =
        ListMovesRequest.newBuilder()
            .setTopic(partition.topic())
            .setPartition(partition.partition())
            .build();
    Stopwatch blocked = Stopwatch.createStarted();
    for (Overview now = list(request); !now.moves().isEmpty(); now = list(request)) {
      ClusterStatus.Move move = now.moves().get(0);
      progress.accept(move);
      if (move.blocked().isEmpty()) {
        blocked.reset().start();
      } else if (blocked.elapsed(TimeUnit.MILLISECONDS) > cluster.timeout().toMillis()) {
        String why =
            "The move of %s is blocked, and goes on when it can. %s"
                .formatted(partition, move.blocked().get());
        throw ErrorTranslator.timedOut(
            cluster.timeout(), new LockstepException(Reason.TIMED_OUT, why));
      }
      cluster.pause(POLL_INTERVAL);
    }
    return admin
        .describeTopic(partition.topic())
        .partitions()
        .get(partition.partition())
        .replicas()
        .stream()
        .map(TopicStatus.Replica::node)
        .toList();
  }

  @Override
  public void unpin(TopicPartition partition) {
    var request =
        UnpinPartitionsRequest.newBuilder()
            .setTopic(partition.topic())
            .setPartition(partition.partition());
    cluster.call(AdminGrpc.getUnpinPartitionsMethod(), request.build());
  }

  @Override
  public void unpin(String topic) {
    cluster.call(
        AdminGrpc.getUnpinPartitionsMethod(),
        UnpinPartitionsRequest.newBuilder().setTopic(topic).build());
  }

  @Override
  public Overview list() {
    return list(ListMovesRequest.getDefaultInstance());
  }

  private Overview list(ListMovesRequest request) {
    ListMovesResponse answer = admin.read(AdminGrpc.getListMovesMethod(), request);
    long throttle = answer.getThrottleBytesPerSecond();
    return new Overview(
        answer.getMovesList().stream().map(AdminResponses::move).toList(),
        answer.getTotalMoves(),
        AdminResponses.optional(throttle > 0, throttle),
        instant(answer.hasBalancingPausedUntilMs(), answer.getBalancingPausedUntilMs()));
  }

  @Override
  public Cancellation cancel(TopicPartition partition) {
    var request =
        CancelMoveRequest.newBuilder()
            .setTopic(partition.topic())
            .setPartition(partition.partition())
            // So that the node's account of a delay arrives before the client gives up.
            .setMaxWaitMs(Ints.saturatedCast(cluster.timeout().toMillis() / 2));
    CancelMoveResponse answer = cluster.call(AdminGrpc.getCancelMoveMethod(), request.build());
    return new Cancellation(
        switch (answer.getResult()) {
          case RESULT_CANCELLED -> Cancellation.Result.CANCELLED;
          case RESULT_NOT_MOVING -> Cancellation.Result.NOT_MOVING;
          case RESULT_TOO_LATE, RESULT_UNSPECIFIED, UNRECOGNIZED -> Cancellation.Result.TOO_LATE;
        },
        instant(answer.hasBalancingPausedUntilMs(), answer.getBalancingPausedUntilMs()));
  }

  @Override
  public void throttle(long bytesPerSecond) {
    checkArgument(bytesPerSecond > 0, "A throttle must be positive, but is %s.", bytesPerSecond);
    setThrottle(bytesPerSecond);
  }

  @Override
  public void removeThrottle() {
    setThrottle(0);
  }

  private void setThrottle(long bytesPerSecond) {
    cluster.call(
        AdminGrpc.getSetMoveThrottleMethod(),
        SetMoveThrottleRequest.newBuilder().setBytesPerSecond(bytesPerSecond).build());
  }

  @Override
  public Optional<Instant> pauseBalancing(Duration time) {
    var request =
        PauseBalancingRequest.newBuilder().setDurationMs(TimeUnit.MILLISECONDS.convert(time));
    PauseBalancingResponse answer =
        cluster.call(AdminGrpc.getPauseBalancingMethod(), request.build());
    return instant(answer.hasBalancingPausedUntilMs(), answer.getBalancingPausedUntilMs());
  }

  @Override
  public void resumeBalancing() {
    var unused = pauseBalancing(Duration.ZERO);
  }

  private static Optional<Instant> instant(boolean present, long millis) {
    return present ? Optional.of(Instant.ofEpochMilli(millis)) : Optional.empty();
  }
}
