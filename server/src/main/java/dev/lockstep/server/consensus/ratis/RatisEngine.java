package dev.lockstep.server.consensus.ratis;

import dev.lockstep.server.consensus.GroupSpec;
import dev.lockstep.server.consensus.LeaderTable;
import dev.lockstep.server.consensus.RaftEngine;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.ReplicaObserver;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.StateStore;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.function.Consumer;

/** Runs each replica as a Ratis division, and drives the timers of all of them from one thread. */
public final class RatisEngine implements RaftEngine {
  /** Also how long an idle follower may take to learn of a commit. */
  private static final Duration REVIEW_INTERVAL = Duration.ofMillis(50);

  /**
   * A look at a thousand replicas is most of what an idle node does, so it then looks less often.
   */
  private static final Duration IDLE_REVIEW_INTERVAL = Duration.ofMillis(250);

  private static final Duration IDLE_AFTER = Duration.ofSeconds(2);

  /** Ratis starts several threads for an election, and a node's death sets off hundreds. */
  private static final int MAX_ELECTIONS = 16;

  /** Enough that the votes of many groups share an fsync. */
  private static final int POOL_THREADS = 32;

  private final Map<Long, RatisReplica> replicas = new ConcurrentHashMap<>();
  private final Map<Long, Replica> view = Collections.unmodifiableMap(replicas);
  private final ExecutorService pool = Threads.pool("raft", POOL_THREADS);
  private final PeriodicTask reviewer =
      new PeriodicTask("raft-review", REVIEW_INTERVAL, this::review);
  private final ReplicaContext context;
  private volatile Consumer<Replica> whenBehind = replica -> {};
  private volatile long activeAtNanos = System.nanoTime();
  private long reviewedAtNanos = System.nanoTime();
  private long writtenAtReview;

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
        new RatisTransport(
            transport, tuning.failureTimeout(), group -> get(group).orElseThrow().leadership());
    context =
        new ReplicaContext(
            self,
            RatisSettings.newServer(self, ratisTransport),
            journal,
            transport,
            new LeaderTable(self, transport),
            new ReplicaHealth(store, clock),
            tuning,
            clock,
            observer,
            pool,
            this::reviewSoon);
    new RaftRpcDispatcher(this, replica -> whenBehind.accept(replica)).register(transport);
    context.leaders().changed().listen(this::reviewSoon);
    reviewer.start();
  }

  /** Fails if the Ratis on the class path is not one that Lockstep can drive. */
  public static void checkVersion() {
    RatisInternals.check();
  }

  @Override
  public void open(GroupSpec spec, ReplicaState state) throws IOException {
    var replica = new RatisReplica(spec, state, context);
    replica.start();
    replicas.put(spec.group(), replica);
    reviewSoon();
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

  private void reviewSoon() {
    activeAtNanos = System.nanoTime();
    reviewer.wake();
  }

  private void review() {
    long now = System.nanoTime();
    long written = context.journal().writtenBytes();
    if (written != writtenAtReview) {
      writtenAtReview = written;
      activeAtNanos = now;
    }
    if (now - activeAtNanos < IDLE_AFTER.toNanos()
        || now - reviewedAtNanos >= IDLE_REVIEW_INTERVAL.toNanos()) {
      reviewedAtNanos = now;
      reviewAll(now);
    }
  }

  private void reviewAll(long now) {
    int elections = 0;
    for (RatisReplica replica : replicas.values()) {
      elections += replica.isCandidate() ? 1 : 0;
    }
    boolean staying = !context.transport().conditionOf(context.self()).getLeaving();
    for (RatisReplica replica : replicas.values()) {
      elections += replica.review(now, staying && elections < MAX_ELECTIONS) ? 1 : 0;
    }
    if (elections > 0) {
      activeAtNanos = now;
    }
    context.leaders().announce();
  }

  @Override
  public void close() throws IOException {
    reviewer.close();
    context.server().close();
    pool.shutdown();
  }
}
