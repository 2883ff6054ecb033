package dev.lockstep.server.consensus.ratis;

import dev.lockstep.server.consensus.GroupSpec;
import dev.lockstep.server.consensus.LeaderTable;
import dev.lockstep.server.consensus.RaftEngine;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.ReplicaObserver;
import dev.lockstep.server.runtime.concurrent.BatchingExecutor;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.concurrent.WakeUps;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.StateStore;
import java.io.IOException;
import java.time.InstantSource;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.ratis.server.impl.RatisInternals;
import org.jspecify.annotations.Nullable;

/** Runs each replica as a Ratis division, on threads that all of them share. */
public final class RatisEngine implements RaftEngine {
  /** Enough that the votes of many groups share an fsync. */
  private static final int POOL_THREADS = 32;

  private static final int CORES = Runtime.getRuntime().availableProcessors();

  /** An entry may have to be read back from the disk, or wait for a key index. Others must not. */
  private static final int APPLY_THREADS = CORES + 32;

  private static final int STEP_DOWN_THREADS = 4;

  /** What every replica's review depends on. */
  private record NodeState(
      long peerChanges, long abstentions, boolean awaitingPeers, boolean diskStuck) {}

  private final Map<Long, RatisReplica> replicas = new ConcurrentHashMap<>();
  private final Map<Long, Replica> view = Collections.unmodifiableMap(replicas);
  private final ExecutorService pool = Threads.pool("raft", POOL_THREADS);
  private final ExecutorService applyPool = Threads.pool("apply", APPLY_THREADS);
  private final BatchingExecutor applies = new BatchingExecutor(applyPool, CORES, APPLY_THREADS);
  private final ExecutorService stepDownPool = Threads.pool("step-down", STEP_DOWN_THREADS);
  private final AtomicLong peerChanges = new AtomicLong();
  private final ReviewScheduler reviews;
  private final ReplicaContext context;
  private volatile Consumer<Replica> whenBehind = replica -> {};
  private @Nullable NodeState reviewedState;

  public RatisEngine(
      Journal journal,
      StateStore store,
      PeerTransport transport,
      Tuning tuning,
      InstantSource clock,
      ReplicaObserver observer)
      throws IOException {
    String self = MemberIds.of(transport.self());
    var ratisTransport =
        new RatisTransport(transport, group -> get(group).orElseThrow().leadership());
    var leaders = new LeaderTable(self, transport);
    reviews =
        new ReviewScheduler(
            replicas.values(),
            tuning.failureTimeout(),
            this::hasNodeChanged,
            () -> {
              leaders.announce();
              WakeUps.releaseAll();
              applies.addThreadIfNeeded();
            });
    context =
        new ReplicaContext(
            self,
            RatisSettings.newServer(self, ratisTransport),
            journal,
            transport,
            leaders,
            new ReplicaHealth(store, clock),
            tuning,
            clock,
            observer,
            pool,
            applies,
            stepDownPool,
            reviews);
    new RaftRpcDispatcher(this, replica -> whenBehind.accept(replica)).register(transport);
    leaders.whenClaimChanges(group -> get(group).ifPresent(reviews::reviewNow));
    transport
        .changed()
        .listen(
            () -> {
              peerChanges.incrementAndGet();
              reviews.wake();
            });
    reviews.start();
  }

  /** Fails if the Ratis on the class path is not one that Lockstep can drive. */
  public static void checkVersion() {
    RatisInternals.checkVersion();
  }

  @Override
  public void open(GroupSpec spec, ReplicaState state) throws IOException {
    var replica = new RatisReplica(spec, state, context);
    replica.start();
    replicas.put(spec.group(), replica);
    replica.beginReviews();
  }

  @Override
  public void remove(long group) {
    get(group).ifPresent(RatisReplica::close);
    replicas.remove(group);
  }

  @Override
  public Map<Long, Replica> replicas() {
    return view;
  }

  @Override
  public LeaderTable leaders() {
    return context.leaders();
  }

  @Override
  public ReplicaHealth health() {
    return context.health();
  }

  @Override
  public void whenBehind(Consumer<Replica> listener) {
    whenBehind = listener;
  }

  Optional<RatisReplica> get(long group) {
    return Optional.ofNullable(replicas.get(group));
  }

  private boolean hasNodeChanged() {
    NodeState before = reviewedState;
    reviewedState =
        new NodeState(
            peerChanges.get(),
            context.journal().abstentions().generation(),
            context.transport().isAwaitingPeers(),
            context.isDiskStuck());
    return !reviewedState.equals(before);
  }

  @Override
  public void close() throws IOException {
    reviews.close();
    context.server().close();
    pool.shutdown();
    applyPool.shutdown();
    stepDownPool.shutdown();
  }
}
