package dev.lockstep.server.replica.verification;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.internal.peer.InspectCall.Depth.DIGEST;

import dev.lockstep.internal.peer.Accusation;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.internal.peer.RangesAnswer;
import dev.lockstep.internal.peer.RangesCall;
import dev.lockstep.internal.peer.Testimony;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Range;
import dev.lockstep.internal.state.Round;
import dev.lockstep.internal.state.Snapshot;
import dev.lockstep.internal.state.TakeSnapshot;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.Pacer;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.transport.PeerRpc;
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
import java.util.List;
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

  /** Each depth has its own, so that a long verification delays no round and no repair. */
  private record Workers(ExecutorService pool, Semaphore queueSlots) {
    Workers() {
      this(Threads.pool("verification", THREADS_PER_DEPTH), new Semaphore(MAX_WAITING_PER_DEPTH));
    }
  }

  private final Replicas replicas;
  private final StateStore store;
  private final EntryStore entries;
  private final Pacer pacer;
  private final Map<InspectCall.Depth, Workers> workersByDepth = new ConcurrentHashMap<>();

  DigestResponder(
      PeerRpc rpc, Replicas replicas, StateStore store, EntryStore entries, Pacer pacer) {
    this.pacer = pacer;
    this.replicas = replicas;
    this.store = store;
    this.entries = entries;
    rpc.serve(Frame.BodyCase.SNAPSHOT, call -> takeSnapshot(call.getSnapshot().getGroup()));
    rpc.serve(Frame.BodyCase.INSPECT, call -> inspect(call.getInspect()));
    rpc.serve(Frame.BodyCase.RANGES, call -> submit(DIGEST, () -> ranges(call.getRanges())));
    rpc.serve(
        Frame.BodyCase.ACCUSATION, call -> submit(DIGEST, () -> markDamaged(call.getAccusation())));
  }

  private Frame.Builder markDamaged(Accusation mismatch) {
    replicas.health().report(mismatch.getGroup(), mismatch.getDamage());
    store.flush();
    return Frame.newBuilder();
  }

  private CompletableFuture<Frame.Builder> takeSnapshot(long group) {
    return replicas
        .get(group)
        .filter(replica -> replica.state() instanceof PartitionLog)
        .orElseThrow(StateClosedException::new)
        .proposer()
        .propose(Operation.newBuilder().setTakeSnapshot(TakeSnapshot.getDefaultInstance()))
        .thenApply(
            decision -> Frame.newBuilder().setSnapshotAnswer(decision.verdict().getSnapshot()));
  }

  private CompletableFuture<Frame.Builder> inspect(InspectCall call) {
    CompletableFuture<Boolean> applied =
        replicas
            .get(call.getGroup())
            .filter(replica -> call.hasSnapshotIndex())
            .map(replica -> replica.awaitApplied(call.getSnapshotIndex() + 1, APPLY_WAIT))
            .orElse(CompletableFuture.completedFuture(true));
    // The snapshot is looked up at once: later ones may have pushed it out by the time this call
    // runs.
    return applied
        .thenApply(done -> logOf(call).flatMap(log -> log.snapshotAt(call.getSnapshotIndex())))
        .thenCompose(taken -> submit(call.getDepth(), () -> examine(call, taken)));
  }

  private Frame.Builder examine(InspectCall call, Optional<Snapshot> taken) {
    long group = call.getGroup();
    ReplicaHealth health = replicas.health();
    Keyspace keyspace = store.find(group).orElseThrow(StateClosedException::new);
    var stored = new RangeVerifier(keyspace, entries);
    Testimony.Builder answer = Testimony.newBuilder();
    try {
      // The entries of a replica that has diverged are not the others', whatever their indexes.
      if (!health.hasLostRows(group) && !health.hasDiverged(group)) {
        answer.addAllUnconfirmedBy(CopyMark.unconfirmedBy(keyspace));
        if (call.hasSnapshotIndex()) {
          taken.ifPresent(answer::setSnapshot);
        } else {
          try (LogView view = stored.open()) {
            answer.setSnapshot(view.snapshot());
          }
        }
        if (call.getDepth() == InspectCall.Depth.ALL) {
          stored.all(bytes -> {});
          replicas.get(group).ifPresent(replica -> replica.log().readBack(bytes -> {}));
        } else if (call.getDepth() == InspectCall.Depth.ROUND && !prepareRound(call, stored)) {
          answer.clearSnapshot();
        }
      }
    } catch (DamagedStateException e) {
      health.report(group, e);
      answer.setDamage(ReplicaHealth.describe(e));
      store.flush();
    }
    health.of(group).ifPresent(trouble -> answer.setDamage(trouble.damage()));
    health.lastRepair(group).ifPresent(answer::setLastRepair);
    return Frame.newBuilder().setTestimony(answer);
  }

  /** What a replica does before it acknowledges. False if the round is not the one drafted here. */
  private boolean prepareRound(InspectCall call, RangeVerifier stored) {
    PartitionLog log = logOf(call).orElseThrow(StateClosedException::new);
    Round round = log.head().getCleaning().getRound();
    if (!round.hasSnapshot() || round.getSnapshot().getIndex() != call.getSnapshotIndex()) {
      return false;
    }
    log.index().catchUpTo(round.getLimit(), pacer.roundPauses());
    // First, so that what is read back is what the disk holds.
    store.flush();
    stored.involvedIn(round, pacer.roundPauses());
    return true;
  }

  private Frame.Builder ranges(RangesCall call) {
    Keyspace keyspace = store.find(call.getGroup()).orElseThrow(StateClosedException::new);
    try (LogView view = new RangeVerifier(keyspace, entries).open()) {
      List<Range> ranges = view.rangesFrom(call.getFromOffset()).limit(RANGES_PER_ANSWER).toList();
      return Frame.newBuilder().setRangesAnswer(RangesAnswer.newBuilder().addAllRanges(ranges));
    }
  }

  private Optional<PartitionLog> logOf(InspectCall call) {
    return replicas.get(call.getGroup()).flatMap(Replica::partitionLog);
  }

  private <T> CompletableFuture<T> submit(InspectCall.Depth depth, Supplier<T> work) {
    Workers workers = workersByDepth.computeIfAbsent(depth, first -> new Workers());
    if (!workers.queueSlots().tryAcquire()) {
      throw new ApiException(REASON_OVERLOADED, "The node has too many checks waiting.");
    }
    return CompletableFuture.supplyAsync(work, workers.pool())
        .whenComplete((value, failure) -> workers.queueSlots().release());
  }

  @Override
  public void close() {
    workersByDepth.values().forEach(workers -> workers.pool().shutdown());
  }
}
