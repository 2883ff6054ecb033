package dev.lockstep.server.replica.maintenance;

import static dev.lockstep.api.v1.Reason.REASON_NOT_LEADER;

import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.internal.peer.Testimony;
import dev.lockstep.internal.state.Acknowledgement;
import dev.lockstep.internal.state.Cleaning;
import dev.lockstep.internal.state.Compact;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.RequestRound;
import dev.lockstep.internal.state.Snapshot;
import dev.lockstep.internal.state.TakeSnapshot;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.replica.verification.DigestVote;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.transport.Answers;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.compaction.CompactionGate;
import dev.lockstep.statemachine.compaction.CompactionSchedule;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Drives one partition's rounds from its leader. It keeps nothing that the next leader would need,
 * and decides nothing: the state machine checks each step against the gate.
 */
final class Compactor {
  private static final Logger LOG = LoggerFactory.getLogger(Compactor.class);

  /** After this long on one of the few threads, other partitions get their turn. */
  private static final Duration TIME_SLICE = Duration.ofSeconds(1);

  private static final Duration RETRY_PAUSE = Duration.ofSeconds(2);

  /** A member that takes longer than this to acknowledge is named as a blocker. */
  private static final Duration SLOW_AFTER = Duration.ofSeconds(10);

  private static final Duration ANSWER_POLL = Duration.ofMillis(500);

  private final Replica replica;
  private final PartitionLog log;
  private final LeaderTasks.Shared shared;
  private final AtomicBoolean busy = new AtomicBoolean();
  private volatile long notBeforeNanos = System.nanoTime();
  private volatile @Nullable LogHead scheduledFor;
  private volatile long dueAtMs;

  Compactor(Replica replica, PartitionLog log, LeaderTasks.Shared shared) {
    this.replica = replica;
    this.log = log;
    this.shared = shared;
  }

  /** Never blocks. */
  void review() {
    if (mayHaveWork() && busy.compareAndSet(false, true)) {
      shared.compactionPool().execute(this::runTimeSlice);
    }
  }

  private boolean mayHaveWork() {
    LogHead head = log.head();
    return System.nanoTime() - notBeforeNanos >= 0
        && mayAct()
        && (CompactionSchedule.isRunning(head.getCleaning())
            || CompactionSchedule.isRequested(head.getCleaning())
            || !head.equals(scheduledFor)
            || (dueAtMs != Long.MAX_VALUE && replica.proposer().time() >= dueAtMs));
  }

  private boolean mayAct() {
    return !replica.isClosed()
        && replica.leadership().isReady()
        && log.head().getPolicy().getCompact()
        && shared.health().of(replica.group()).isEmpty();
  }

  private void runTimeSlice() {
    try {
      advance();
    } catch (RuntimeException e) {
      noteFailure(Futures.cause(e));
    } finally {
      log.discardPreparedStep();
      busy.set(false);
    }
    if (CompactionSchedule.isRunning(log.head().getCleaning())) {
      review();
    }
  }

  private void advance() {
    Cleaning cleaning = log.head().getCleaning();
    if (CompactionSchedule.isRunning(cleaning)) {
      takeSteps(cleaning.getRound().getAcknowledgementsList());
    } else if (CompactionSchedule.isRequested(cleaning) || requestIfDue()) {
      gatherAcknowledgements().ifPresent(this::takeSteps);
    }
  }

  private boolean requestIfDue() {
    try (LogView view = log.view()) {
      dueAtMs = CompactionSchedule.dueAtMs(view);
      scheduledFor = view.head();
    }
    long timeMs = replica.proposer().time();
    boolean due = timeMs >= dueAtMs && !log.leases().blocksRound(log.head(), timeMs);
    if (due) {
      commit(Operation.newBuilder().setRequestRound(RequestRound.getDefaultInstance()));
    }
    return due;
  }

  /** Empty, with the blockers noted, unless every member acknowledges a new snapshot. */
  private Optional<List<Acknowledgement>> gatherAcknowledgements() {
    List<String> members =
        List.copyOf(CompactionGate.members(replica.state().progress().getMembership()));
    var absent = new HashSet<>(members);
    replica.leadership().followersInSync().forEach(absent::remove);
    absent.remove(replica.member());
    if (!absent.isEmpty()) {
      shared.stalls().noteUnacknowledged(replica.group(), absent);
      return Optional.empty();
    }
    Snapshot snapshot =
        commit(Operation.newBuilder().setTakeSnapshot(TakeSnapshot.newBuilder().setForRound(true)))
            .getSnapshot();
    DigestVote vote = compare(members, snapshot);
    var acknowledgements = new ArrayList<Acknowledgement>();
    for (String member : members) {
      Optional<Snapshot> acknowledged =
          vote.voteOf(member).filter(v -> vote.damageOf(member).isEmpty());
      if (acknowledged.isPresent()) {
        acknowledgements.add(
            Acknowledgement.newBuilder().setMember(member).setSnapshot(acknowledged.get()).build());
      } else {
        absent.add(member);
      }
    }
    shared.stalls().noteUnacknowledged(replica.group(), absent);
    if (!absent.isEmpty()) {
      notBeforeNanos = System.nanoTime() + RETRY_PAUSE.toNanos();
      return Optional.empty();
    }
    return Optional.of(acknowledgements);
  }

  private DigestVote compare(List<String> members, Snapshot snapshot) {
    var call =
        InspectCall.newBuilder().setGroup(replica.group()).setSnapshotIndex(snapshot.getIndex());
    Answers<String, Testimony> answers =
        shared.verifier().inspect(members, call.setDepth(InspectCall.Depth.ROUND));
    CompletableFuture<DigestVote> vote = shared.verifier().vote(replica.group(), members, answers);
    long slowAtNanos = System.nanoTime() + SLOW_AFTER.toNanos();
    while (!CompletableFuture.anyOf(vote, Scheduler.after(ANSWER_POLL))
        .thenApply(any -> vote.isDone())
        .join()) {
      if (replica.isClosed() || !replica.leadership().isReady()) {
        throw new StateClosedException();
      }
      if (System.nanoTime() - slowAtNanos > 0) {
        shared.stalls().noteUnacknowledged(replica.group(), answers.pending());
      }
    }
    return vote.join();
  }

  private void takeSteps(List<Acknowledgement> acknowledgements) {
    log.index().catchUpTo(log.head().getCleaning().getRound().getLimit());
    long endNanos = System.nanoTime() + TIME_SLICE.toNanos();
    Runnable pause = shared.verifier().pacer().roundPauses();
    do {
      Compact.Builder step = Compact.newBuilder().addAllAcknowledgements(acknowledgements);
      step.setBeforeOffset(log.prepareStep());
      commit(Operation.newBuilder().setCompact(step));
      shared.stalls().clear(replica.group());
      pause.run();
    } while (CompactionSchedule.isRunning(log.head().getCleaning())
        && mayAct()
        && System.nanoTime() - endNanos < 0);
  }

  private Verdict commit(Operation.Builder operation) {
    return replica.proposer().propose(operation).join().accepted().verdict();
  }

  private void noteFailure(Throwable cause) {
    notBeforeNanos = System.nanoTime() + RETRY_PAUSE.toNanos();
    if (cause instanceof DamagedStateException damage) {
      shared.health().report(replica.group(), damage);
    }
    // A leader refuses proposals already while it transfers its leadership, and the next one goes
    // on.
    boolean transferring =
        cause instanceof ApiException refusal && refusal.reason() == REASON_NOT_LEADER;
    if (transferring || replica.isClosed() || !replica.leadership().isReady()) {
      return;
    }
    String message = Objects.requireNonNullElse(cause.getMessage(), cause.toString());
    if (shared.stalls().noteFailure(replica.group(), message)) {
      LOG.warn("Compacting {} failed, and will be tried again: {}", replica.spec().name(), message);
    }
  }
}
