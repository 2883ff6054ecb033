package dev.lockstep.server.consensus;

import com.google.common.base.Preconditions;
import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.peer.Holdings;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.storage.journal.Abstentions;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.storage.journal.Vote;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.transfer.SnapshotTransfer;
import java.io.IOException;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** The replicas on this node: opens, replaces and removes them. */
public final class Replicas implements AutoCloseable {
  private final List<Consumer<Replica>> openListeners = new CopyOnWriteArrayList<>();
  private final StateStore store;
  private final Journal journal;
  private final RaftEngine engine;
  private final Map<Long, GroupSpec> specs = new ConcurrentHashMap<>();
  private final Map<Long, Long> fetchedByNewcomers = new ConcurrentHashMap<>();
  private final List<ReplicaWatch> watches = new CopyOnWriteArrayList<>();
  private final ChangeNotifier newcomerAdded = new ChangeNotifier();
  private boolean closed;

  /** Takes over the engine, and closes it. */
  public Replicas(Journal journal, StateStore store, RaftEngine engine) {
    this.journal = journal;
    this.store = store;
    this.engine = engine;
    openListeners.add(this::reportChanges);
  }

  public Optional<Replica> get(long group) {
    return Optional.ofNullable(engine.replicas().get(group));
  }

  public Collection<Replica> all() {
    return engine.replicas().values();
  }

  /** It begins with every replica, and lasts as long as this object. */
  public ReplicaWatch watch() {
    var watch = new ReplicaWatch(all());
    watches.add(watch);
    watch.addAll();
    return watch;
  }

  public LeaderTable leaders() {
    return engine.leaders();
  }

  public Holdings holdings() {
    return RaftStateReporter.of(this, specs.values(), journal);
  }

  public Abstentions abstentions() {
    return journal.abstentions();
  }

  /** All that are placed on this node or have a log here, open or not. */
  public Set<Long> groups() {
    return Set.copyOf(Sets.union(specs.keySet(), journal.groups()));
  }

  /** Why the replica serves no one, or why it does not vote. */
  public Optional<ReplicaHealth.Trouble> troubleOf(long group) {
    return health().of(group).or(() -> get(group).flatMap(Replica::abstention));
  }

  public ReplicaHealth health() {
    return engine.health();
  }

  /** Also of a replica that is too damaged to open. */
  public Optional<GroupSpec> spec(long group) {
    return Optional.ofNullable(specs.get(group));
  }

  /** The listener is told, briefly and often, of a replica that its leader's log does not reach. */
  public void whenBehind(Consumer<Replica> listener) {
    engine.whenBehind(listener);
  }

  /** The listener is told of each replica that is opened, also in another's place. */
  public void whenOpened(Consumer<Replica> listener) {
    openListeners.add(listener);
  }

  /** The groups whose replica here awaits its first state, and the bytes that each has fetched. */
  public Map<Long, Long> newcomers() {
    return Collections.unmodifiableMap(fetchedByNewcomers);
  }

  public ChangeNotifier newcomerAdded() {
    return newcomerAdded;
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
    SnapshotTransfer.finishInterrupted(store, group, journal.entries());
    if (health().hasLostRows(group)) {
      return;
    }
    try {
      if (spec.newcomer() && ReplicaState.progressOf(store.keyspace(group)).getIndex() == 0) {
        if (fetchedByNewcomers.putIfAbsent(group, 0L) == null) {
          newcomerAdded.fire();
        }
        return;
      }
      fetchedByNewcomers.remove(group);
      engine.open(spec, spec.state().apply(store.keyspace(group)));
    } catch (DamagedStateException e) {
      health()
          .report(
              group, ReplicaHealth.describe(e).toBuilder().setKind(Damage.Kind.ROWS_LOST).build());
      return;
    }
    get(group).ifPresent(replica -> openListeners.forEach(listener -> listener.accept(replica)));
  }

  private void reportChanges(Replica replica) {
    Runnable report =
        () -> {
          for (ReplicaWatch watch : watches) {
            watch.add(replica);
          }
        };
    replica.changed().listen(report);
    report.run();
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
      engine.remove(group);
      specs.remove(group);
      fetchedByNewcomers.remove(group);
      store.drop(group);
      health().forget(group);
    }
    // The state goes first: rows that a crash brought back could refer to a log that is gone.
    store.flush();
    journal.drop(groups);
  }

  @Override
  public void close() throws IOException {
    synchronized (this) {
      closed = true;
      all().forEach(Replica::close);
    }
    engine.close();
  }
}
