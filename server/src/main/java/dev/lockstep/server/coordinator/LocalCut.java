package dev.lockstep.server.coordinator;

import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_RESTORE_UNFINISHED;

import com.google.common.collect.Maps;
import dev.lockstep.internal.state.ChangeHold;
import dev.lockstep.internal.state.CutCall;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Participant;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.runtime.concurrent.PausableQueue;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * One node's part in one cut: the partitions and coordinators that it leads. The pauses are only in
 * its memory, so the cut counts only if it has led them all, in the same terms, from first to last.
 */
final class LocalCut {
  /** In case the cut's driver fails between two steps. The pause normally takes milliseconds. */
  private static final Duration MAX_APPEND_PAUSE = Duration.ofSeconds(1);

  static final Duration MAX_COMMIT_PAUSE = Duration.ofSeconds(3);

  private record Led(Partition partition, Replica replica, long term) {}

  private final CutCall plan;
  private final Set<String> topicIds;
  private final Routing routing;
  private final Executor pool;
  private final Map<Long, Led> partitions = new HashMap<>();
  private final Map<Integer, ActiveCoordinator> coordinators = new HashMap<>();
  private volatile PausableQueue commits = PausableQueue.none();
  private volatile PausableQueue appends = PausableQueue.none();
  private volatile boolean resumed;

  /** Throws unless this node leads the partitions. */
  LocalCut(
      CutCall plan,
      List<Partition> led,
      Routing routing,
      Function<Partition, ActiveCoordinator> lead,
      Executor pool) {
    this.plan = plan;
    topicIds = Set.copyOf(plan.getTopicIdsList());
    this.routing = routing;
    this.pool = pool;
    for (Partition partition : led) {
      if (partition.isCoordinator()) {
        coordinators.put(partition.number(), lead.apply(partition));
      } else {
        Replica replica = routing.serving(partition);
        partitions.put(partition.id(), new Led(partition, replica, replica.leadership().term()));
      }
    }
  }

  /** A step that comes late must not begin a pause that nobody will end. */
  boolean awaits(String cutId) {
    return plan.getCutId().equals(cutId) && !resumed;
  }

  /** Finds what would make the cut fail before anything is paused. */
  CompletableFuture<?> prepare() {
    for (Led led : partitions.values()) {
      // The cut leaves out what is due to expire, which must be judged by the current settings.
      var unused = led.partition().configure(led.replica());
    }
    return all(
        Stream.concat(
            partitions.values().stream()
                .map(led -> routing.current(led.partition()).thenRun(() -> checkRestored(led))),
            coordinators.values().stream().map(ActiveCoordinator::current)));
  }

  private static void checkRestored(Led led) {
    LogHead head = led.replica().partitionLog().orElseThrow().head();
    if (led.partition().topic().getRestoring()
        || head.getEndOffset() < head.getRestoreSource().getEndOffset()) {
      throw new ApiException(
          REASON_RESTORE_UNFINISHED,
          "The restore of topic %s is unfinished. Finish it, or back up the other topics by name."
              .formatted(UserText.quote(led.partition().topic().getName())));
    }
  }

  CompletableFuture<?> pauseCommits() {
    PausableQueue pause = PausableQueue.begin(MAX_COMMIT_PAUSE, pool);
    commits = pause;
    return all(coordinators.values().stream().map(each -> each.pauseCommits(pause, this::isInCut)));
  }

  private boolean isInCut(Participant participant) {
    return topicIds.contains(participant.getTopicId())
        || participant.getTopic().equals(Coordination.TOPIC);
  }

  /** By coordinator. With all commits paused and finished, no transaction can move them. */
  Map<Integer, List<OffsetRow>> offsets() {
    return Map.copyOf(
        Maps.transformValues(
            coordinators, each -> each.state().committedOffsets(topicIds::contains)));
  }

  void pauseAppends() {
    appends = PausableQueue.begin(MAX_APPEND_PAUSE, pool);
  }

  <T> CompletableFuture<T> append(Partition partition, Supplier<CompletableFuture<T>> propose) {
    return partitions.containsKey(partition.id()) ? appends.after(propose) : propose.get();
  }

  /** Appends go on at once, since they queue behind the hold. */
  CompletableFuture<?> hold() {
    CompletableFuture<?> held = all(partitions.values().stream().map(this::hold));
    boolean inTime = appends.isInForce();
    appends.end();
    return held.thenRun(() -> require(inTime));
  }

  private CompletableFuture<?> hold(Led led) {
    var take = ChangeHold.newBuilder().setAction(ChangeHold.Action.TAKE).setCutId(plan.getCutId());
    take.setLeaseMs(plan.getLeaseMs()).setCaller(plan.getCaller());
    Replica replica = led.replica();
    return replica
        .proposer()
        .propose(Operation.newBuilder().setChangeHold(take))
        .thenApply(Decision::accepted)
        .thenRun(() -> require(!replica.isClosed() && replica.leadership().term() == led.term()))
        .thenRun(() -> checkRestored(led));
  }

  /** Fails unless no commit has been decided since the pause began. */
  CompletableFuture<?> resume() {
    resumed = true;
    boolean inTime = commits.isInForce();
    appends.end();
    commits.end();
    return all(coordinators.values().stream().map(ActiveCoordinator::current))
        .thenRun(() -> require(inTime));
  }

  boolean isPausing() {
    return !appends.isOver() || !commits.isOver();
  }

  static void require(boolean undisturbed) {
    if (!undisturbed) {
      throw new ApiException(
          REASON_NODE_UNAVAILABLE,
          "No consistent cut could be taken: a node was too slow, or leaders or topics changed meanwhile. Retry.");
    }
  }

  static CompletableFuture<Void> all(Stream<? extends CompletableFuture<?>> futures) {
    return CompletableFuture.allOf(futures.toArray(CompletableFuture[]::new));
  }
}
