package dev.lockstep.server.replica.verification;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.internal.peer.InspectCall.Depth.DIGEST;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.internal.peer.RangesAnswer;
import dev.lockstep.internal.peer.RangesCall;
import dev.lockstep.internal.peer.Testimony;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Round;
import dev.lockstep.internal.state.Snapshot;
import dev.lockstep.internal.state.TakeSnapshot;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.replica.CopyMark;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/** Answers for this node's replicas when the replicas of a group are compared. */
final class DigestResponder implements AutoCloseable {
  /** For a follower to apply a snapshot that its leader has committed. */
  private static final Duration APPLY_WAIT = Duration.ofSeconds(3);

  private static final int THREADS_PER_DEPTH = 2;
  private static final int MAX_WAITING_PER_DEPTH = 256;
  private static final int RANGES_PER_ANSWER = 4096;

  /** Each depth has its own, so that a long verification holds up no round and no repair. */
  private record Crew(ExecutorService pool, Semaphore places) {}

  private final Replicas replicas;
  private final StateStore store;
  private final EntryStore entries;
  private final Map<InspectCall.Depth, Crew> crews = new ConcurrentHashMap<>();

  DigestResponder(Replicas replicas, StateStore store, EntryStore entries) {
    this.replicas = replicas;
    this.store = store;
    this.entries = entries;
  }

  /** Serves the calls of other nodes and of this one alike. */
  CompletableFuture<Frame.Builder> answer(Frame call) {
    Frame.Builder answer = Frame.newBuilder();
    return switch (call.getBodyCase()) {
      case SNAPSHOT ->
          takeSnapshot(call.getSnapshot().getGroup()).thenApply(answer::setSnapshotAnswer);
      case INSPECT -> inspect(call.getInspect()).thenApply(answer::setTestimony);
      case RANGES -> inTurn(DIGEST, () -> answer.setRangesAnswer(ranges(call.getRanges())));
      case ACCUSATION ->
          inTurn(
              DIGEST,
              () -> {
                replicas
                    .health()
                    .report(call.getAccusation().getGroup(), call.getAccusation().getDamage());
                store.flush();
                return answer;
              });
      default -> throw new IllegalArgumentException("Not an inspection: " + call.getBodyCase());
    };
  }

  private CompletableFuture<Snapshot> takeSnapshot(long group) {
    return replicas
        .get(group)
        .filter(replica -> replica.state() instanceof PartitionLog)
        .orElseThrow(StateClosedException::new)
        .proposer()
        .propose(Operation.newBuilder().setTakeSnapshot(TakeSnapshot.getDefaultInstance()))
        .thenApply(decision -> decision.verdict().getSnapshot());
  }

  private CompletableFuture<Testimony> inspect(InspectCall call) {
    CompletableFuture<Boolean> applied =
        replicas
            .get(call.getGroup())
            .filter(replica -> call.hasSnapshotIndex())
            .map(replica -> replica.awaitApplied(call.getSnapshotIndex() + 1, APPLY_WAIT))
            .orElse(CompletableFuture.completedFuture(true));
    // The snapshot is looked up at once: later ones may have pushed it out by this call's turn.
    return applied
        .thenApply(done -> logOf(call).flatMap(log -> log.snapshotAt(call.getSnapshotIndex())))
        .thenCompose(taken -> inTurn(call.getDepth(), () -> testify(call, taken)));
  }

  private Testimony testify(InspectCall call, Optional<Snapshot> taken) {
    long group = call.getGroup();
    ReplicaHealth health = replicas.health();
    Keyspace keyspace = store.find(group).orElseThrow(StateClosedException::new);
    var stored = new RangeVerifier(keyspace, entries);
    Testimony.Builder testimony = Testimony.newBuilder();
    try {
      // The entries of a replica that has diverged are not the others', whatever their indexes.
      if (!health.hasLostRows(group) && !health.hasDiverged(group)) {
        testimony.addAllUnconfirmedBy(CopyMark.unconfirmedBy(keyspace));
        if (call.hasSnapshotIndex()) {
          taken.ifPresent(testimony::setSnapshot);
        } else {
          try (LogView view = stored.open()) {
            testimony.setSnapshot(view.snapshot());
          }
        }
        if (call.getDepth() == InspectCall.Depth.ALL) {
          stored.all(bytes -> {});
          replicas.get(group).ifPresent(replica -> replica.log().readBack(bytes -> {}));
        } else if (call.getDepth() == InspectCall.Depth.ROUND && !prepareRound(call, stored)) {
          testimony.clearSnapshot();
        }
      }
    } catch (DamagedStateException e) {
      health.report(group, e);
      testimony.setDamage(ReplicaHealth.describe(e));
      store.flush();
    }
    health.of(group).ifPresent(trouble -> testimony.setDamage(trouble.damage()));
    health.lastRepair(group).ifPresent(testimony::setLastRepair);
    return testimony.build();
  }

  /** What a replica does before it acknowledges. False if the round is not the one drafted here. */
  private boolean prepareRound(InspectCall call, RangeVerifier stored) {
    PartitionLog log = logOf(call).orElseThrow(StateClosedException::new);
    Round round = log.head().getCleaning().getRound();
    if (!round.hasSnapshot() || round.getSnapshot().getIndex() != call.getSnapshotIndex()) {
      return false;
    }
    log.index().catchUp();
    // First, so that what is read back is what the disk holds.
    store.flush();
    stored.involvedIn(round);
    return true;
  }

  private RangesAnswer ranges(RangesCall call) {
    Keyspace keyspace = store.find(call.getGroup()).orElseThrow(StateClosedException::new);
    try (LogView view = new RangeVerifier(keyspace, entries).open()) {
      return RangesAnswer.newBuilder()
          .addAllRanges(view.rangesFrom(call.getFromOffset()).limit(RANGES_PER_ANSWER).toList())
          .build();
    }
  }

  private Optional<PartitionLog> logOf(InspectCall call) {
    return replicas.get(call.getGroup()).flatMap(Replica::partitionLog);
  }

  private <T> CompletableFuture<T> inTurn(InspectCall.Depth depth, Supplier<T> work) {
    Crew crew =
        crews.computeIfAbsent(
            depth,
            first ->
                new Crew(
                    Threads.pool("inspect", THREADS_PER_DEPTH),
                    new Semaphore(MAX_WAITING_PER_DEPTH)));
    if (!crew.places().tryAcquire()) {
      throw new ApiException(REASON_OVERLOADED, "The node has too many checks in hand.");
    }
    return CompletableFuture.supplyAsync(work, crew.pool())
        .whenComplete((value, failure) -> crew.places().release());
  }

  @Override
  public void close() {
    crews.values().forEach(crew -> crew.pool().shutdown());
  }
}
