package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.HeartbeatResponse;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Participant;
import dev.lockstep.internal.state.Sweep;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.PausableQueue;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.groups.GroupRows;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Predicate;

/** One term as the leader of a coordinator. It keeps nothing that the next leader would need. */
public final class ActiveCoordinator {
  private static final Duration GROUP_SWEEP_INTERVAL = Duration.ofMinutes(1);

  private final Partition partition;
  private final Replica replica;
  private final long term;
  private final Routing routing;
  private final Executor pool;
  private final Coordinator state;
  private final TransactionMarkerSender markerSender;
  private final CommitGate commits = new CommitGate();
  private final MemberSessions sessions = new MemberSessions();

  /** Proposed unasked and not yet answered, so that none is proposed twice at once. */
  private final Set<Coordinate> chores = ConcurrentHashMap.newKeySet();

  private long nextGroupSweepNanos = System.nanoTime();

  ActiveCoordinator(
      Partition partition,
      Replica replica,
      Routing routing,
      CoordinatorLocator locator,
      Executor pool) {
    this.partition = partition;
    this.replica = replica;
    this.routing = routing;
    this.pool = pool;
    term = replica.leadership().term();
    state = Coordinator.of(replica.partitionLog().orElseThrow());
    markerSender = new TransactionMarkerSender(state, locator, pool, this::commit);
  }

  public Replica replica() {
    return replica;
  }

  /** The coordinator's time, in which the times of its rows are. */
  public long time() {
    return replica.proposer().time();
  }

  boolean isOver() {
    return replica.isClosed() || term == 0 || replica.leadership().term() != term;
  }

  /** Fails with an {@link ApiException} if the operation is refused. */
  public CompletableFuture<Decision> commit(Coordinate.Builder operation) {
    return replica
        .proposer()
        .propose(Operation.newBuilder().setCoordinate(operation))
        .thenApply(Decision::accepted);
  }

  /** Commits a claim or a decision, and waits until every participant has the marker. */
  public CompletableFuture<?> decide(String transactionalId, Coordinate.Builder operation) {
    return (operation.getEnd().getCommit()
            ? commits.pass(() -> commit(operation))
            : commit(operation))
        .thenCompose(decided -> markerSender.finish(transactionalId));
  }

  /** Completes once every commit so far is applied here. No other is decided in the pause. */
  CompletableFuture<?> pauseCommits(PausableQueue pause) {
    // Any entry will do: once it is applied, so is every decision that was proposed before it.
    var barrier = Coordinate.newBuilder().setSweep(Sweep.getDefaultInstance());
    return commits.close(pause).thenComposeAsync(proposed -> commit(barrier), pool);
  }

  /** Completes once the commits that are decided by now show in the chosen participants. */
  CompletableFuture<Void> markCommitsIn(Predicate<Participant> chosen) {
    return markerSender.markCommitsIn(chosen);
  }

  List<OffsetRow> committedOffsets() {
    return state.committedOffsets();
  }

  /** The state as of this call, confirmed by a majority. */
  public CompletableFuture<Coordinator> current() {
    return routing
        .current(partition)
        .thenApplyAsync(
            confirmed -> {
              if (isOver()) {
                throw routing.notLeader(partition);
              }
              return state;
            },
            pool);
  }

  /** A majority is asked even if nothing changes, since the member takes the answer as a lease. */
  public CompletableFuture<HeartbeatResponse> attend(Attend attend) {
    String group = attend.getHeartbeat().getGroup();
    String member = attend.getHeartbeat().getMemberId();
    CompletableFuture<?> recorded =
        GroupRows.isNews(state.rowOf(group), attend)
            ? commit(Coordinate.newBuilder().setAttend(attend))
            : CompletableFuture.completedFuture(null);
    return recorded
        .thenCompose(done -> current())
        .thenApply(
            confirmed -> {
              GroupRow row = confirmed.rowOf(group);
              HeartbeatResponse grants = GroupRows.grantsOf(row, member);
              sessions.renew(row, member);
              return grants;
            });
  }

  void review() {
    MemberSessions.Review review = sessions.review(state::groups);
    review.silent().forEach(leave -> begin(Coordinate.newBuilder().setLeave(leave)));
    review.toBalance().forEach(group -> begin(Coordinate.newBuilder().setBalance(group)));
    state
        .unfinishedIds()
        .forEach(id -> Futures.onDone(markerSender.finish(id), (done, retried) -> {}));

    long timeMs = time();
    boolean groupsAreDue = System.nanoTime() - nextGroupSweepNanos >= 0;
    if (groupsAreDue) {
      nextGroupSweepNanos = System.nanoTime() + GROUP_SWEEP_INTERVAL.toNanos();
    }
    if (state.hasExpiredHolders(timeMs) || (groupsAreDue && state.hasIdleGroups(timeMs))) {
      begin(Coordinate.newBuilder().setSweep(Sweep.getDefaultInstance()));
    }
  }

  /** What fails is found to be due again by the next review. */
  private void begin(Coordinate.Builder operation) {
    Coordinate chore = operation.build();
    if (!isOver() && chores.add(chore)) {
      Futures.onDone(commit(operation), (done, failure) -> chores.remove(chore));
    }
  }
}
