package dev.lockstep.server.cluster;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.KeyChecks;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.LongFunction;

/** The controller's part in {@link KeyChecks}: it begins a check, asks, and makes the change. */
final class KeyCheckDriver {
  private record Running(Object request, CompletableFuture<TopicRecord> result) {}

  private final Routing routing;
  private final KeyCheckParticipant participant;
  private final Function<Operation.Builder, CompletableFuture<Decision>> propose;

  /** By topic id. */
  private final Map<String, Running> running = new ConcurrentHashMap<>();

  KeyCheckDriver(
      Routing routing,
      KeyCheckParticipant participant,
      Function<Operation.Builder, CompletableFuture<Decision>> propose) {
    this.routing = routing;
    this.participant = participant;
    this.propose = propose;
  }

  /**
   * @param request equal for a retry, which shares the result: a check may outlast a call
   * @param change is given the revision that was checked
   */
  CompletableFuture<TopicRecord> run(
      TopicRecord topic,
      int partitions,
      Object request,
      LongFunction<CompletableFuture<TopicRecord>> change) {
    if (!routing.allKnow(CommandLevels.V3)) {
      throw new ApiException(
          Reason.REASON_UPGRADE_NEEDED,
          "A node runs a release that cannot check the keys of a compacted topic. Finish the upgrade first.");
    }
    var own = new Running(request, new CompletableFuture<>());
    Running earlier = running.putIfAbsent(topic.getId(), own);
    if (earlier != null) {
      if (!earlier.request().equals(request)) {
        throw KeyChecks.outdated(topic);
      }
      return earlier.result().copy();
    }
    Futures.onDone(
        Futures.attempt(() -> check(topic, partitions)).thenCompose(change::apply),
        (changed, failure) -> {
          running.remove(topic.getId());
          if (failure == null) {
            own.result().complete(changed);
          } else {
            own.result().completeExceptionally(failure);
          }
        });
    return own.result().copy();
  }

  private CompletableFuture<Long> check(TopicRecord topic, int partitions) {
    // A check for more partitions pauses writes, so first rule out a topic that would fail it.
    CompletableFuture<?> precheck =
        partitions > topic.getPartitionsCount()
            ? participant.checkAll(topic, partitions)
            : CompletableFuture.completedFuture(null);
    return precheck
        .thenCompose(passed -> set(topic, partitions))
        .thenApply(begun -> begun.verdict().getTopic())
        .thenCompose(
            fenced ->
                participant.checkAll(fenced, partitions).thenApply(passed -> fenced.getRevision()));
  }

  /** Blocks. Ends the checks that have failed, or whose controller has. */
  void cancelOrphans(ClusterMetadata metadata) {
    for (TopicRecord topic : metadata.topics().values()) {
      if (topic.getKeyCheckPartitions() > 0 && !running.containsKey(topic.getId())) {
        set(topic, 0).join();
      }
    }
  }

  private CompletableFuture<Decision> set(TopicRecord topic, int partitions) {
    return propose.apply(Operation.newBuilder().setSetKeyCheck(KeyChecks.at(topic, partitions)));
  }
}
