package dev.lockstep.server.consensus;

import com.google.common.base.Preconditions;
import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.peer.Holdings;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.storage.journal.Abstentions;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.storage.journal.Vote;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.transfer.SnapshotTransfer;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.function.Consumer;

/**
 * The replicas on this node: opens, replaces and removes them, and reviews them all in one loop.
 */
public final class Replicas implements AutoCloseable {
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

  private final Map<Long, Replica> replicas = new ConcurrentHashMap<>();
  private final ExecutorService pool = Threads.pool("raft", POOL_THREADS);
  private final PeriodicTask reviewer =
      new PeriodicTask("raft-review", REVIEW_INTERVAL, this::review);
  private final ChangeNotifier opened = new ChangeNotifier();
  private final StateStore store;
  private final ReplicaContext host;
  private final Map<Long, GroupSpec> specs = new ConcurrentHashMap<>();
  private final Map<Long, Long> fetchedByNewcomers = new ConcurrentHashMap<>();
  private volatile Consumer<Replica> whenBehind = replica -> {};
  private volatile long activeAtNanos = System.nanoTime();
  private long reviewedAtNanos = System.nanoTime();
  private long writtenAtReview;
  private boolean closed;

  public Replicas(
      Journal journal,
      StateStore store,
      PeerTransport transport,
      Tuning tuning,
      InstantSource clock,
      ReplicaObserver observer)
      throws IOException {
    this.store = store;
    String self = MemberIds.of(transport.self());
    var ratisTransport =
        new RatisTransport(
            transport, tuning.failureTimeout(), group -> get(group).orElseThrow().leadership());
    host =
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
    new RaftRpcDispatcher(this, host, replica -> whenBehind.accept(replica)).register();
    host.leaders().changed().listen(this::reviewSoon);
    reviewer.start();
  }

  /** Fails if the Ratis on the class path is not one that Lockstep can drive. */
  public static void checkRatis() {
    RatisInternals.check();
  }

  public Optional<Replica> get(long group) {
    return Optional.ofNullable(replicas.get(group));
  }

  public Collection<Replica> all() {
    return replicas.values();
  }

  public LeaderTable leaders() {
    return host.leaders();
  }

  public Holdings holdings() {
    return RaftStateReporter.of(this, specs.values(), host);
  }

  public Abstentions abstentions() {
    return host.journal().abstentions();
  }

  /** All that are placed on this node or have a log here, open or not. */
  public Set<Long> groups() {
    return Set.copyOf(Sets.union(specs.keySet(), host.journal().groups()));
  }

  /** Why the replica serves no one, or why it does not vote. */
  public Optional<ReplicaHealth.Trouble> troubleOf(long group) {
    return health()
        .of(group)
        .or(() -> get(group).flatMap(replica -> replica.guard().explain(replica.voters())));
  }

  public ReplicaHealth health() {
    return host.health();
  }

  /** Also of a replica that is too damaged to open. */
  public Optional<GroupSpec> spec(long group) {
    return Optional.ofNullable(specs.get(group));
  }

  /** The listener is told, briefly and often, of a replica that its leader's log does not reach. */
  public void whenBehind(Consumer<Replica> listener) {
    whenBehind = listener;
  }

  /** Fires when a replica is opened, also in another's place. */
  public ChangeNotifier opened() {
    return opened;
  }

  /** The groups whose replica here awaits its first state, and the bytes that each has fetched. */
  public Map<Long, Long> newcomers() {
    return Collections.unmodifiableMap(fetchedByNewcomers);
  }

  public void noteFetched(long group, long bytes) {
    fetchedByNewcomers.computeIfPresent(group, (same, before) -> before + bytes);
  }

  /**
   * Opens the replica from what is stored of it, which may be nothing, unless it has lost rows or
   * is a newcomer that has none yet.
   */
  public synchronized void open(GroupSpec spec) throws IOException {
    if (closed) {
      throw new StateClosedException();
    }
    long group = spec.group();
    specs.put(group, spec);
    SnapshotTransfer.finishInterrupted(store, group, host.journal().entries());
    if (health().hasLostRows(group)) {
      return;
    }
    try {
      if (spec.newcomer() && ReplicaState.progressOf(store.keyspace(group)).getIndex() == 0) {
        fetchedByNewcomers.putIfAbsent(group, 0L);
        return;
      }
      fetchedByNewcomers.remove(group);
      var replica = new Replica(spec, spec.state().apply(store.keyspace(group)), host);
      replica.start();
      replicas.put(group, replica);
    } catch (DamagedStateException e) {
      health()
          .report(
              group, ReplicaHealth.describe(e).toBuilder().setKind(Damage.Kind.ROWS_LOST).build());
      return;
    }
    opened.fire();
    reviewSoon();
  }

  /** Closes the replica, so that its state can be replaced. */
  public void suspend(long group) {
    get(group).ifPresent(Replica::close);
  }

  /** Opens a replica again that was suspended or has failed, unless it was deleted meanwhile. */
  public synchronized void resume(long group) throws IOException {
    GroupSpec spec = specs.get(group);
    if (spec != null && get(group).filter(replica -> !replica.isClosed()).isEmpty()) {
      suspend(group);
      // Opening may cut the log back to the state, so the state must be durable first.
      store.flush();
      open(spec);
    }
  }

  /**
   * Writes the entries and then new voters at the end of the replica's log, as a leader of that
   * term would have. Raft's promises do not hold across this.
   */
  public synchronized void force(
      long group, long term, List<ByteString> commands, List<String> voters) throws IOException {
    GroupLog log =
        get(group)
            .filter(replica -> !replica.isClosed())
            .orElseThrow(StateClosedException::new)
            .log();
    suspend(group);
    try {
      Preconditions.checkState(term > log.vote().term(), "The group has gone on meanwhile");
      log.saveVote(new Vote(term, "")).join();
      var entry = dev.lockstep.internal.peer.Entry.newBuilder().setTerm(term);
      commands.forEach(command -> log.append(entry.setData(command).build()).join());
      Membership membership =
          Membership.newBuilder().addAllVoters(voters.stream().sorted().toList()).build();
      log.append(entry.setConfiguration(true).setData(membership.toByteString()).build()).join();
      abstentions().release(group);
    } finally {
      resume(group);
    }
  }

  /** Deletes the groups' replicas with all their data. */
  public synchronized void remove(Set<Long> groups) {
    for (long group : groups) {
      get(group).ifPresent(Replica::close);
      replicas.remove(group);
      specs.remove(group);
      fetchedByNewcomers.remove(group);
      store.drop(group);
      health().forget(group);
    }
    // The state goes first: rows that a crash brought back could refer to a log that is gone.
    store.flush();
    host.journal().drop(groups);
  }

  private void reviewSoon() {
    activeAtNanos = System.nanoTime();
    reviewer.wake();
  }

  private void review() {
    long now = System.nanoTime();
    long written = host.journal().writtenBytes();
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
    for (Replica replica : replicas.values()) {
      elections += replica.isCandidate() ? 1 : 0;
    }
    boolean staying = !host.transport().conditionOf(host.self()).getLeaving();
    for (Replica replica : replicas.values()) {
      elections += replica.review(now, staying && elections < MAX_ELECTIONS) ? 1 : 0;
    }
    if (elections > 0) {
      activeAtNanos = now;
    }
    host.leaders().announce();
  }

  @Override
  public void close() throws IOException {
    synchronized (this) {
      closed = true;
      replicas.values().forEach(Replica::close);
    }
    reviewer.close();
    host.server().close();
    pool.shutdown();
  }
}
