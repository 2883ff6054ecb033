package dev.lockstep.server.coordinator;

import static dev.lockstep.api.v1.Reason.REASON_UPGRADE_NEEDED;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.state.ChangeHold;
import dev.lockstep.internal.state.CutCall;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Takes the steps of cuts for the groups that this node leads. See {@link CutDriver}. */
public final class CutParticipant {
  private final Cluster cluster;
  private final Function<Partition, ActiveCoordinator> lead;
  private final Executor pool;

  /** By cut and coordinator, until the backup has fetched them, which it does first. */
  private final Cache<String, Map<Integer, List<OffsetRow>>> offsets =
      CacheBuilder.newBuilder()
          .concurrencyLevel(1)
          .maximumSize(4)
          .expireAfterWrite(Duration.ofMinutes(1))
          .build();

  private volatile @Nullable LocalCut latest;

  CutParticipant(Cluster cluster, Function<Partition, ActiveCoordinator> lead, Executor pool) {
    this.cluster = cluster;
    this.lead = lead;
    this.pool = pool;
    cluster
        .leaderClient()
        .serve(
            Frame.BodyCase.CUT,
            pool,
            call -> take(call.getCut()).thenApply(done -> Verdict.getDefaultInstance()));
  }

  /** Proposes an append, once no cut pauses its partition. Those of one thread stay in order. */
  public <T> CompletableFuture<T> append(
      Partition partition, Supplier<CompletableFuture<T>> propose) {
    LocalCut cut = latest;
    return cut == null ? propose.get() : cut.append(partition, propose);
  }

  /** With each group's together. Empty unless this node led the coordinator at the cut. */
  public Optional<List<OffsetRow>> offsetsAt(String cutId, int coordinator) {
    return Optional.ofNullable(offsets.getIfPresent(cutId)).map(led -> led.get(coordinator));
  }

  private synchronized CompletableFuture<?> take(CutCall call) {
    return switch (call.getStep()) {
      case PREPARE -> prepare(call);
      case PAUSE_COMMITS -> cutOf(call).pauseCommits();
      case PAUSE_APPENDS -> {
        LocalCut cut = cutOf(call);
        offsets.put(call.getCutId(), cut.offsets());
        cut.pauseAppends();
        yield CompletableFuture.completedFuture(null);
      }
      case HOLD -> cutOf(call).hold();
      case RESUME -> cutOf(call).resume();
      case RENEW -> changeHolds(call, ChangeHold.Action.RENEW);
      case RELEASE -> {
        if (call.getTopicIdsCount() == 0) {
          offsets.invalidate(call.getCutId());
        }
        yield changeHolds(call, ChangeHold.Action.RELEASE);
      }
      case UNRECOGNIZED ->
          throw new ApiException(REASON_UPGRADE_NEEDED, "A node does not know a step of the cut.");
    };
  }

  private CompletableFuture<?> prepare(CutCall call) {
    LocalCut earlier = latest;
    Set<Long> groups = Set.copyOf(call.getGroupsList());
    List<Partition> led =
        Partition.allOf(cluster.metadata()).stream()
            .filter(partition -> groups.contains(partition.id()))
            .toList();
    LocalCut.require(led.size() == groups.size() && (earlier == null || !earlier.isPausing()));
    var cut = new LocalCut(call, led, cluster.routing(), lead, pool);
    latest = cut;
    return cut.prepare();
  }

  private LocalCut cutOf(CutCall call) {
    LocalCut cut = latest;
    LocalCut.require(cut != null && cut.awaits(call.getCutId()));
    return Objects.requireNonNull(cut);
  }

  private CompletableFuture<?> changeHolds(CutCall call, ChangeHold.Action action) {
    var change = ChangeHold.newBuilder().setCutId(call.getCutId()).setAction(action);
    List<String> topicIds = call.getTopicIdsList();
    return LocalCut.all(
        Partition.allOf(cluster.metadata()).stream()
            .filter(partition -> topicIds.isEmpty() || topicIds.contains(partition.topic().getId()))
            .flatMap(partition -> cluster.routing().ledReplica(partition).stream())
            .filter(replica -> replica.partitionLog().orElseThrow().leases().has(call.getCutId()))
            .map(led -> led.proposer().propose(Operation.newBuilder().setChangeHold(change))));
  }
}
