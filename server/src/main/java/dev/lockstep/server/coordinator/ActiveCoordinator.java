package dev.lockstep.server.coordinator;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import dev.lockstep.api.v1.HeartbeatResponse;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Participant;
import dev.lockstep.internal.state.Sweep;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.PausableQueue;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.groups.GroupRows;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Predicate;

/** One term as the leader of a coordinator. It keeps nothing that the next leader would need. */
public final class ActiveCoordinator {

  private final Partition partition;
  private final Replica replica;
  private final long term;
  private final Routing routing;
  private final Executor pool;
  private final Coordinator state;
  private final TransactionMarkerSender markerSender;
  private final CommitGate commits = new CommitGate();
  private final MemberSessions sessions = new MemberSessions();
  private final ClassicRebalances classic;
  private final MemberChangeQueue memberChanges;
  private final SharedRounds<Coordinator> heartbeatRounds = new SharedRounds<>(this::current);

  /** One that is evicted is made anew, as after a change of leader. */
  private final Cache<List<String>, AssignmentTracker> trackers =
      CacheBuilder.newBuilder()
          .maximumSize(65_536)
          .expireAfterAccess(Duration.ofMinutes(5))
          .build();

  /** By member, for as long as the row lives, so that a heartbeat at rest scans no partitions. */
  private final LoadingCache<GroupRow, Map<String, HeartbeatResponse>> answers =
      CacheBuilder.newBuilder()
          .weakKeys()
          .build(CacheLoader.from(row -> new ConcurrentHashMap<>()));

  /** Background proposals that are not yet answered, so that none is proposed twice at once. */
  private final Set<Coordinate> inFlight = ConcurrentHashMap.newKeySet();

  private final TokenBucket groupSweeps = new TokenBucket(1, Duration.ofMinutes(1));

  ActiveCoordinator(
      Partition partition,
      Replica replica,
      Cluster cluster,
      DelegatingProposer proposer,
      Executor pool) {
    this.partition = partition;
    this.replica = replica;
    routing = cluster.routing();
    this.pool = pool;
    term = replica.leadership().term();
    state = Coordinator.of(replica.partitionLog().orElseThrow());
    markerSender =
        new TransactionMarkerSender(state, cluster.metadataCache(), proposer, pool, this::commit);
    classic = new ClassicRebalances(this, pool);
    memberChanges = new MemberChangeQueue(this::propose, pool);
  }

  public ClassicRebalances classic() {
    return classic;
  }

  /** Of a member of KIP-848. */
  public AssignmentTracker trackerOf(String group, String member) {
    return trackers
        .asMap()
        .computeIfAbsent(List.of(group, member), absent -> new AssignmentTracker());
  }

  /** So that joins that are refused leave nothing behind. */
  public void dropTrackerUnlessMember(String group, String member) {
    if (GroupRows.member(state.rowOf(group), member).isEmpty()) {
      trackers.invalidate(List.of(group, member));
    }
  }

  public Replica replica() {
    return replica;
  }

  /** The coordinator's time, in which the times of its rows are. */
  public long time() {
    return replica.proposer().time();
  }

  /** Throws where to go instead, if its term is over. */
  void checkLeading() {
    if (isDeposed()) {
      throw routing.notLeader(partition);
    }
  }

  boolean isDeposed() {
    return replica.isClosed() || term == 0 || replica.leadership().term() != term;
  }

  /** Fails with an {@link ApiException} if the operation is refused. */
  public CompletableFuture<Decision> commit(Coordinate.Builder operation) {
    return memberChanges.offer(operation).orElseGet(() -> propose(operation));
  }

  private CompletableFuture<Decision> propose(Coordinate.Builder operation) {
    return replica
        .proposer()
        .propose(Operation.newBuilder().setCoordinate(operation))
        .thenApply(Decision::accepted);
  }

  /** Commits a claim or a decision, and waits until every participant has the marker. */
  public CompletableFuture<Decision> decide(String transactionalId, Coordinate.Builder operation) {
    return (operation.getEnd().getCommit() || operation.getKafkaEnd().getCommit()
            ? commits.pass(() -> commit(operation))
            : commit(operation))
        .thenCompose(decided -> markerSender.finish(transactionalId).thenApply(marked -> decided));
  }

  /**
   * Completes once every commit so far shows in the chosen participants. None follows in the pause.
   */
  CompletableFuture<?> pauseCommits(PausableQueue pause, Predicate<Participant> chosen) {
    // Any entry will do: once it is applied, so is every decision that was proposed before it.
    var barrier = Coordinate.newBuilder().setSweep(Sweep.getDefaultInstance());
    return commits
        .close(pause)
        .thenComposeAsync(proposed -> commit(barrier), pool)
        .thenComposeAsync(applied -> markerSender.markCommitsIn(chosen), pool);
  }

  /** As applied here, without asking a quorum. */
  public Coordinator state() {
    return state;
  }

  /** The state, for a linearizable read. */
  public CompletableFuture<Coordinator> current() {
    return routing
        .current(partition)
        .thenApplyAsync(
            confirmed -> {
              checkLeading();
              return state;
            },
            pool);
  }

  /** A quorum is asked even if nothing changes, since the member takes the answer as a lease. */
  public CompletableFuture<HeartbeatResponse> attend(Attend attend) {
    String group = attend.getHeartbeat().getGroup();
    String member = attend.getHeartbeat().getMemberId();
    CompletableFuture<?> recorded =
        GroupRows.isNews(state.rowOf(group), attend)
            ? commit(Coordinate.newBuilder().setAttend(attend))
            : CompletableFuture.completedFuture(null);
    return recorded
        .thenCompose(done -> heartbeatRounds.join())
        .thenApply(
            confirmed -> {
              GroupRow row = confirmed.rowOf(group);
              HeartbeatResponse grants = grantsOf(row, member);
              sessions.renew(row, member);
              return grants;
            });
  }

  /** What the row means for a member. Throws if it has no such member. */
  public HeartbeatResponse grantsOf(GroupRow row, String memberId) {
    return answers
        .getUnchecked(row)
        .computeIfAbsent(
            memberId,
            member ->
                GroupRows.grantsOf(row, member).toBuilder()
                    .setIntervalMs(HeartbeatInterval.millisFor(row, member))
                    .setCoordinator(MemberIds.nameOf(routing.self()))
                    .build());
  }

  void review() {
    MemberSessions.Review review = sessions.review(state::groups);
    review.expired().forEach(leave -> proposeOnce(Coordinate.newBuilder().setLeave(leave)));
    review.toRebalance().forEach(group -> proposeOnce(Coordinate.newBuilder().setBalance(group)));
    classic.review().forEach(this::proposeOnce);
    state
        .unfinishedIds()
        .forEach(id -> Futures.onDone(markerSender.finish(id), (done, retried) -> {}));

    long timeMs = time();
    boolean groupsAreDue = groupSweeps.tryTake();
    if (state.hasExpiredHolders(timeMs) || (groupsAreDue && state.hasIdleGroups(timeMs))) {
      proposeOnce(Coordinate.newBuilder().setSweep(Sweep.getDefaultInstance()));
    }
  }

  /** If it fails, the next review proposes it again. */
  private void proposeOnce(Coordinate.Builder operation) {
    Coordinate built = operation.build();
    if (!isDeposed() && inFlight.add(built)) {
      Futures.onDone(commit(operation), (done, failure) -> inFlight.remove(built));
    }
  }
}
