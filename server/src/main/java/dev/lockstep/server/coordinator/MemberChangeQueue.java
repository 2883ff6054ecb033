package dev.lockstep.server.coordinator;

import com.google.common.collect.Lists;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.MemberChange;
import dev.lockstep.internal.state.MemberChanges;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.wire.ApiException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Commits the joins, releases and leaves of a group one operation at a time, and merges those that
 * arrive meanwhile. Each operation rewrites the group's row, so alone they would cost members times
 * partitions. What waits here is charged to its caller, or is one leave for each member.
 */
final class MemberChangeQueue {
  /** Well within a Raft entry. A larger change goes alone. */
  private static final int MAX_BYTES = 2 << 20;

  /** Bounds the time for which one operation is applied. */
  private static final int MAX_CHANGES = 256;

  private record Waiting(
      Coordinate alone, MemberChange change, CompletableFuture<Decision> result) {}

  private final Function<Coordinate.Builder, CompletableFuture<Decision>> propose;
  private final Executor pool;

  /** Has a group only while one of its operations is in flight. */
  private final Map<String, Queue<Waiting>> byGroup = new HashMap<>();

  MemberChangeQueue(
      Function<Coordinate.Builder, CompletableFuture<Decision>> propose, Executor pool) {
    this.propose = propose;
    this.pool = pool;
  }

  /** Empty if the operation is of another kind. */
  Optional<CompletableFuture<Decision>> offer(Coordinate.Builder operation) {
    MemberChange.Builder change = MemberChange.newBuilder();
    String group;
    if (operation.hasAttend()) {
      group = change.setAttend(operation.getAttend()).getAttend().getHeartbeat().getGroup();
    } else if (operation.hasLeave()) {
      group = change.setLeave(operation.getLeave()).getLeave().getGroup();
    } else if (operation.hasStaticLeave()) {
      group = change.setStaticLeave(operation.getStaticLeave()).getStaticLeave().getGroup();
    } else {
      return Optional.empty();
    }
    var waiting = new Waiting(operation.build(), change.build(), new CompletableFuture<>());
    if (!queuesBehindOthers(group, waiting)) {
      commitAndGoOn(group, List.of(waiting));
    }
    return Optional.of(waiting.result());
  }

  private synchronized boolean queuesBehindOthers(String group, Waiting waiting) {
    Queue<Waiting> queue = byGroup.putIfAbsent(group, new ArrayDeque<>());
    return queue != null && queue.add(waiting);
  }

  private void commitAndGoOn(String group, List<Waiting> batch) {
    if (!batch.isEmpty()) {
      Futures.onDone(commit(group, batch), (done, failure) -> commitAndGoOn(group, take(group)));
    }
  }

  private synchronized List<Waiting> take(String group) {
    Queue<Waiting> queue = byGroup.getOrDefault(group, new ArrayDeque<>());
    var batch = new ArrayList<Waiting>();
    while (!queue.isEmpty() && batch.size() < MAX_CHANGES) {
      batch.add(queue.remove());
    }
    if (batch.isEmpty()) {
      byGroup.remove(group);
    }
    return batch;
  }

  private CompletableFuture<Void> commit(String group, List<Waiting> batch) {
    Coordinate operation =
        batch.size() == 1
            ? batch.get(0).alone()
            : Coordinate.newBuilder()
                .setChangeMembers(merge(group, Lists.transform(batch, Waiting::change)))
                .build();
    if (batch.size() > 1 && operation.getSerializedSize() > MAX_BYTES) {
      return commitInHalves(group, batch);
    }
    return Futures.attempt(() -> propose.apply(operation.toBuilder()))
        .handle(
            (decision, failure) ->
                (Supplier<CompletableFuture<Void>>) () -> answer(group, batch, decision, failure))
        .thenComposeAsync(Supplier::get, pool);
  }

  /** A refusal may be of one change, or of the merged form while a node runs release 0.1.0. */
  private CompletableFuture<Void> answer(
      String group, List<Waiting> batch, Decision decision, @Nullable Throwable failure) {
    if (failure == null) {
      batch.forEach(waiting -> waiting.result().complete(decision));
    } else if (batch.size() > 1
        && Futures.cause(failure) instanceof ApiException refusal
        && !refusal.detail().getRetriable()) {
      return commitInHalves(group, batch);
    } else {
      batch.forEach(waiting -> waiting.result().completeExceptionally(failure));
    }
    return CompletableFuture.completedFuture(null);
  }

  private CompletableFuture<Void> commitInHalves(String group, List<Waiting> batch) {
    int half = batch.size() / 2;
    return commit(group, batch.subList(0, half))
        .thenCompose(done -> commit(group, batch.subList(half, batch.size())));
  }

  /** Members usually have the same topics, which are most of a heartbeat. */
  private static MemberChanges merge(String group, List<MemberChange> changes) {
    MemberChanges.Builder merged = MemberChanges.newBuilder().setGroup(group);
    Attend named = null;
    for (MemberChange change : changes) {
      if (change.hasAttend() && named != null && haveSameTopics(named, change.getAttend())) {
        MemberChange.Builder shortened = change.toBuilder().setSameTopics(true);
        shortened.getAttendBuilder().clearShapes().getHeartbeatBuilder().clearTopics();
        merged.addChanges(shortened);
      } else {
        merged.addChanges(change);
        named = change.hasAttend() ? change.getAttend() : named;
      }
    }
    return merged.build();
  }

  private static boolean haveSameTopics(Attend one, Attend other) {
    return one.getHeartbeat().getTopicsList().equals(other.getHeartbeat().getTopicsList())
        && one.getShapesList().equals(other.getShapesList());
  }
}
