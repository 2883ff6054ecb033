package dev.lockstep.server.coordinator;

import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_NOT_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_NO_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;

import dev.lockstep.api.v1.TakeCutResponse;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.state.CutCall;
import dev.lockstep.internal.state.CutCall.Step;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.transport.Answers;
import dev.lockstep.server.transport.PeerRpc;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Takes consistent cuts, one at a time. Each step begins once every leader has done the one before:
 *
 * <ol>
 *   <li>The coordinators stop deciding on commits, and finish those that are decided. From here on
 *       a transaction is committed throughout the cut or nowhere in it.
 *   <li>They note their offsets, and the partitions' leaders stop proposing appends.
 *   <li>Each partition commits a hold, which notes its end and its open transactions, and goes on.
 *   <li>The coordinators go on.
 * </ol>
 *
 * <p>A record in the cut arrived before the second step ended. So whatever its producer had read or
 * written was committed by then, and precedes the holds of the third.
 */
public final class CutDriver {
  private static final Duration STEP_TIMEOUT = Duration.ofSeconds(10);

  /** However often cuts are asked for, writers have this many times as long between them. */
  private static final int COOLDOWN_FACTOR = 3;

  private final Cluster cluster;
  private final PeerRpc rpc;
  private final AtomicBoolean busy = new AtomicBoolean();
  private volatile long notBeforeNanos = System.nanoTime();

  CutDriver(Cluster cluster, PeerRpc rpc) {
    this.cluster = cluster;
    this.rpc = rpc;
  }

  /** Call on the metadata's leader. {@code choose} picks the topics, or throws. */
  public CompletableFuture<TakeCutResponse> take(
      Function<ClusterMetadata, List<TopicRecord>> choose, int leaseMs, String caller) {
    if (System.nanoTime() - notBeforeNanos < 0 || !busy.compareAndSet(false, true)) {
      throw new ApiException(
          REASON_OVERLOADED, "Another backup is taking its cut, or has just tried to. Retry.");
    }
    String cutId = UUID.randomUUID().toString();
    return Futures.attempt(() -> plan(cutId, choose))
        .thenCompose(
            cut ->
                takeSteps(cut, leaseMs, caller)
                    .thenCompose(taken -> plan(cutId, choose))
                    .thenApply(now -> unchanged(cut, now)))
        .whenComplete(
            (cut, failure) -> {
              busy.set(false);
              if (failure != null) {
                var unused = release(cutId, List.of());
              }
            });
  }

  /** Otherwise a transaction may have written to a partition that is new since the plan. */
  private static TakeCutResponse unchanged(TakeCutResponse planned, TakeCutResponse now) {
    LocalCut.require(now.equals(planned));
    return planned;
  }

  public CompletableFuture<?> renew(String cutId) {
    return broadcast(call(cutId, Step.RENEW));
  }

  /** In every topic if none is given. */
  public CompletableFuture<?> release(String cutId, List<String> topicIds) {
    return broadcast(call(cutId, Step.RELEASE).addAllTopicIds(topicIds));
  }

  private CompletableFuture<TakeCutResponse> plan(
      String cutId, Function<ClusterMetadata, List<TopicRecord>> choose) {
    return cluster.metadataCache().catchUp().thenApply(caughtUp -> planNow(cutId, choose));
  }

  private TakeCutResponse planNow(
      String cutId, Function<ClusterMetadata, List<TopicRecord>> choose) {
    ClusterMetadata metadata = cluster.metadata();
    var cut = TakeCutResponse.newBuilder().setCutId(cutId);
    for (TopicRecord topic : choose.apply(metadata)) {
      cut.addTopicsBuilder()
          .setName(topic.getName())
          .setId(topic.getId())
          .setPartitions(topic.getPartitionsCount());
    }
    return cut.setHasOffsets(metadata.topics().containsKey(Coordination.TOPIC)).build();
  }

  private CompletableFuture<?> takeSteps(TakeCutResponse cut, int leaseMs, String caller) {
    Set<String> topicIds =
        cut.getTopicsList().stream().map(TakeCutResponse.Topic::getId).collect(Collectors.toSet());
    var plan =
        call(cut.getCutId(), Step.PREPARE)
            .setLeaseMs(leaseMs)
            .setCaller(caller)
            .addAllTopicIds(topicIds);
    var plans = new HashMap<String, CutCall.Builder>();
    Routing routing = cluster.routing();
    for (Partition partition : Partition.allOf(cluster.metadata())) {
      if (topicIds.contains(partition.topic().getId()) || partition.isCoordinator()) {
        String leader =
            routing.leaderOf(partition).orElseThrow(() -> routing.notLeader(partition)).member();
        plans.computeIfAbsent(leader, first -> plan.clone()).addGroups(partition.id());
      }
    }
    return LocalCut.all(plans.entrySet().stream().map(each -> ask(each.getKey(), each.getValue())))
        .thenCompose(prepared -> pauseAndHold(cut.getCutId(), plans.keySet()));
  }

  private CompletableFuture<?> pauseAndHold(String cutId, Set<String> leaders) {
    long beganNanos = System.nanoTime();
    CompletableFuture<?> held =
        step(cutId, Step.PAUSE_COMMITS, leaders)
            .thenCompose(done -> step(cutId, Step.PAUSE_APPENDS, leaders))
            .thenCompose(done -> step(cutId, Step.HOLD, leaders));
    return held.exceptionally(failure -> null)
        .thenCompose(
            settled -> {
              long now = System.nanoTime();
              long paused = Math.min(now - beganNanos, LocalCut.MAX_COMMIT_PAUSE.toNanos());
              notBeforeNanos = now + COOLDOWN_FACTOR * paused;
              return CompletableFuture.allOf(held, step(cutId, Step.RESUME, leaders));
            });
  }

  /** It fails with the first leader that does, so that the others resume without waiting. */
  private CompletableFuture<?> step(String cutId, Step step, Set<String> leaders) {
    return Answers.of(leaders, leader -> ask(leader, call(cutId, step))).all();
  }

  /** What a node misses is made good by the next renewal, or by the end of the lease. */
  private CompletableFuture<?> broadcast(CutCall.Builder call) {
    return rpc.askAll(Frame.newBuilder().setCut(call), STEP_TIMEOUT, Frame::getVerdict)
        .successful();
  }

  private static CutCall.Builder call(String cutId, Step step) {
    return CutCall.newBuilder().setCutId(cutId).setStep(step);
  }

  private CompletableFuture<Verdict> ask(String leader, CutCall.Builder call) {
    return cluster
        .leaderClient()
        .call(leader, Frame.newBuilder().setCut(call), STEP_TIMEOUT)
        .exceptionallyCompose(
            failure -> CompletableFuture.failedFuture(withoutLeaderHint(Futures.cause(failure))));
  }

  /** The leader of some partition is no hint for the caller. */
  private static Throwable withoutLeaderHint(Throwable cause) {
    return cause instanceof ApiException refusal
        ? new ApiException(
            refusal.reason() == REASON_NOT_LEADER ? REASON_NO_LEADER : refusal.reason(),
            refusal.detail().getMessage())
        : new ApiException(REASON_NODE_UNAVAILABLE, "A leader failed during the cut: " + cause);
  }
}
