package dev.lockstep.client.consumer;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.HedgedCall;
import java.time.Duration;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Sends a member's offsets to its coordinator, each commit numbered above the one before. */
final class OffsetCommitter {
  private record InFlightCommit(HedgedCall<?, ?> call, GroupOffsets offsets) {}

  private final ClusterClient cluster;
  private final GroupOptions options;
  private final ConsumerTelemetry telemetry;
  private long sequence;
  private long lastNanos = System.nanoTime();
  private @Nullable InFlightCommit automatic;

  OffsetCommitter(ClusterClient cluster, GroupOptions options, ConsumerTelemetry telemetry) {
    this.telemetry = telemetry;
    this.cluster = cluster;
    this.options = options;
  }

  boolean areAutomatic() {
    return options.commitInterval() != null;
  }

  /** Never waits. What fails is a part of the next commit. */
  void commitIfDue(Supplier<Map<AssignedPartition, Position>> uncommitted) {
    InFlightCommit last = automatic;
    Duration interval = options.commitInterval();
    if (last != null && last.call().result().isDone()) {
      automatic = null;
      if (!last.call().result().isCompletedExceptionally()) {
        last.offsets().noteCommitted();
      }
    }
    if (automatic == null
        && interval != null
        && System.nanoTime() - lastNanos >= NANOSECONDS.convert(interval)) {
      lastNanos = System.nanoTime();
      Map<AssignedPartition, Position> positions = uncommitted.get();
      if (!positions.isEmpty()) {
        GroupOffsets offsets = prepare(positions);
        automatic = new InFlightCommit(send(offsets), offsets);
      }
    }
  }

  /** Until {@link #commitIfDue} has more to do. */
  long nanosUntilDue() {
    Duration interval = options.commitInterval();
    return interval == null
        ? Long.MAX_VALUE
        : NANOSECONDS.convert(interval) - (System.nanoTime() - lastNanos);
  }

  void commit(Map<AssignedPartition, Position> positions) {
    if (!positions.isEmpty()) {
      forgetAutomatic();
      GroupOffsets offsets = prepare(positions);
      send(offsets).await();
      offsets.noteCommitted();
    }
  }

  /** For partitions that must go whether or not it works. If not, some records are read again. */
  void tryCommit(Map<AssignedPartition, Position> positions, Duration timeout) {
    if (!positions.isEmpty()) {
      forgetAutomatic();
      send(prepare(positions)).tryFor(timeout);
    }
  }

  GroupOffsets prepare(Map<AssignedPartition, Position> positions) {
    CommitOffsetsRequest request = request(positions);
    return new GroupOffsets(
        request,
        positions.entrySet().stream()
            .map(each -> each.getKey().commitCallback(each.getValue(), request.getSequence()))
            .toList());
  }

  void forgetAutomatic() {
    if (automatic != null) {
      automatic.call().cancel();
      automatic = null;
    }
  }

  private HedgedCall<?, ?> send(GroupOffsets offsets) {
    HedgedCall<?, ?> call =
        cluster.ask(GroupsGrpc.getCommitOffsetsMethod(), offsets.toRequest(), null);
    telemetry.committing(call.result());
    return call;
  }

  private CommitOffsetsRequest request(Map<AssignedPartition, Position> offsets) {
    var request =
        CommitOffsetsRequest.newBuilder().setGroup(options.group()).setSequence(++sequence);
    offsets.forEach(
        (assigned, position) ->
            request
                .setMemberId(assigned.memberId)
                .addOffsetsBuilder()
                .setPosition(position)
                .setGrant(assigned.grant.getNumber()));
    return request.build();
  }
}
