package dev.lockstep.server.replica.repair;

import com.google.common.collect.Comparators;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.server.cluster.RaftGroup;
import dev.lockstep.server.consensus.GroupSpec;
import dev.lockstep.server.consensus.LeaderTable;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.replica.verification.DigestVote;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.concurrent.Throttle;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.storage.disk.DiskReserve;
import dev.lockstep.server.storage.disk.NoRoomException;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.store.StateStore;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Repairs each replica of this node that is behind or damaged, and retries until it succeeds. */
public final class RepairScheduler implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RepairScheduler.class);
  private static final int MAX_AT_ONCE = 4;

  /** For all transfers together. Each holds its range in the heap until the journal has it. */
  private static final int MAX_RANGES_AT_ONCE = 8;

  private static final Duration MIN_BACKOFF = Duration.ofMillis(250);
  private static final Duration MAX_BACKOFF = Duration.ofSeconds(30);

  /** By then a replica that does not ask again has caught up from the log after all. */
  private static final Duration KEEP_STAGING = Duration.ofMinutes(10);

  private record Retry(Duration backoff, long atNanos, String cause) {}

  private final Replicas replicas;
  private final ReplicaHealth health;
  private final StateStore store;
  private final ReplicaVerifier verifier;
  private final String self;
  private final TransferPolicy policy;
  private final Throttle throttle;
  private final ReplicaRepair repair;
  private final DamagedLeaderTransfer leaderTransfer;
  private final CopyConfirmer confirmer;
  private final SnapshotTransferService service;
  private final TransferQueues queues = new TransferQueues(MAX_AT_ONCE);
  private final ExecutorService fetchers = Threads.pool("range-fetch", MAX_RANGES_AT_ONCE);
  private final PeriodicTask loop = new PeriodicTask("repair-scheduler", MIN_BACKOFF, this::review);
  private final Set<Replica> behind = ConcurrentHashMap.newKeySet();
  private final Set<Long> inFlight = ConcurrentHashMap.newKeySet();
  private final Map<Long, Retry> retries = new ConcurrentHashMap<>();
  private long lastBusyNanos = System.nanoTime();

  public RepairScheduler(
      Replicas replicas,
      Journal journal,
      StateStore store,
      PeerTransport transport,
      ReplicaVerifier verifier,
      SupersededRecords superseded,
      BackgroundConfig background,
      DiskReserve reserve) {
    this.replicas = replicas;
    this.store = store;
    this.verifier = verifier;
    health = replicas.health();
    self = transport.selfId();
    policy = new TransferPolicy(replicas, background.catchUpBytesPerSecond());
    throttle = new Throttle(policy::bytesPerSecond);
    repair =
        new ReplicaRepair(
            replicas, journal, store, transport, throttle, fetchers, superseded, reserve);
    leaderTransfer = new DamagedLeaderTransfer(verifier);
    confirmer = new CopyConfirmer(replicas, store, transport, verifier);
    service = new SnapshotTransferService(transport, replicas, store, journal.entries());
    // The leader keeps saying so, for as long as it is true.
    replicas.whenBehind(
        replica -> {
          if (behind.add(replica)) {
            loop.wake();
          }
        });
    health.changed().listen(loop::wake);
    replicas.newcomerAdded().listen(loop::wake);
    // A node that has come up, or a new leader, may be the one that a repair is waiting for.
    replicas.leaders().changed().listen(retries::clear);
    loop.start();
  }

  private void review() {
    behind.removeIf(Replica::isClosed);
    var needRepair = new TreeSet<>(health.troubledGroups());
    needRepair.forEach(group -> replicas.get(group).ifPresent(leaderTransfer::attempt));
    behind.forEach(replica -> needRepair.add(replica.group()));
    needRepair.addAll(replicas.newcomers().keySet());
    LongFunction<TransferKind> kinds = policy.kinds();
    queues.reclassify(kinds);
    long now = System.nanoTime();
    for (long group : needRepair) {
      Retry retry = retries.get(group);
      Optional<GroupSpec> spec = replicas.spec(group);
      if (spec.isPresent()
          && (retry == null || now - retry.atNanos() >= 0)
          && inFlight.add(group)) {
        queues.add(group, kinds.apply(group), () -> attempt(spec.get()));
      }
    }
    if (!needRepair.isEmpty() || !inFlight.isEmpty()) {
      lastBusyNanos = now;
    } else if (now - lastBusyNanos > KEEP_STAGING.toNanos()) {
      lastBusyNanos = now;
      retries.clear();
      store.stagedGroups().forEach(store::discardStaging);
    }
  }

  private void attempt(GroupSpec spec) {
    long group = spec.group();
    try {
      repair.awaitTurn(group);
      Optional<Damage> damage = health.of(group).map(ReplicaHealth.Trouble::damage);
      Retry last = retries.get(group);
      if (damage.isPresent() && (last == null || last.cause().isEmpty())) {
        LOG.error("The replica of {} stops serving: {}", spec.name(), damage.get().getDetail());
        store.flush();
      }
      boolean due =
          damage.isPresent()
              || replicas.newcomers().containsKey(group)
              || behind.stream().anyMatch(r -> r.group() == group);
      scheduleRetry(spec, due ? repair(spec, damage) : "");
    } catch (StateClosedException e) {
      LOG.debug("The replica of {} was deleted or closed while it was repaired", spec.name());
    } catch (IOException | RuntimeException e) {
      scheduleRetry(spec, describe(e));
    } finally {
      behind.removeIf(replica -> replica.group() == group);
      inFlight.remove(group);
    }
  }

  /** Returns why it could not be done; empty if it was. */
  private String repair(GroupSpec spec, Optional<Damage> damage) throws IOException {
    long group = spec.group();
    if (health.hasDiverged(group)) {
      return "Repairing would lose them. Keep a copy of this node's directory, and then start the node"
          + " with an empty one.";
    }
    long leastIndex = replicas.newcomers().containsKey(group) ? repair.committedIndex(group) : 0;
    // What is known here of the members may be as far behind as the replica.
    List<String> members =
        Stream.concat(
                spec.placement().stream(),
                replicas.leaders().of(group).map(LeaderTable.Leader::member).stream())
            .distinct()
            .toList();
    List<String> others = members.stream().filter(member -> !member.equals(self)).toList();
    // One that is merely behind has no current digest.
    List<String> asked = damage.isPresent() ? members : others;
    DigestVote vote = verifier.compare(group, members, asked, InspectCall.Depth.DIGEST).join();
    String blocker = explainNoSource(others, vote);
    for (String source : vote.trusted()) {
      try {
        if (!source.equals(self)) {
          long bytes = repair.fetch(group, vote, source, damage.isPresent(), leastIndex);
          confirmer.watch(group);
          LOG.info(
              "The replica of {} {}, with {} bytes of records from {}",
              spec.name(),
              damage.isPresent() ? "is repaired" : "has caught up",
              bytes,
              MemberIds.nameOf(source));
          return "";
        }
      } catch (NoRoomException e) {
        blocker = describe(e);
        health.notePaused(group, blocker);
        break;
      } catch (IOException | CompletionException | DamagedStateException e) {
        blocker = "Cannot fetch from %s: %s".formatted(MemberIds.nameOf(source), describe(e));
      }
    }
    return damage.isPresent()
            && tryLocalRepair(spec, others.isEmpty() ? Damage.Kind.DISPUTED : Damage.Kind.BYTES)
        ? ""
        : blocker;
  }

  private boolean tryLocalRepair(GroupSpec spec, Damage.Kind worstRepairable) throws IOException {
    long group = spec.group();
    try {
      // Asked anew, for the comparison just made may have gone against it.
      if ((health.has(group, Damage.Kind.BYTES) || health.has(group, worstRepairable))
          && repair.repairLocally(group, worstRepairable)) {
        LOG.info("The replica of {} reads back intact, and serves again", spec.name());
        return true;
      }
    } catch (DamagedStateException stillThere) {
      health.report(group, stillThere);
    }
    // The others may need its vote to get as far as it needs them to be.
    replicas.resume(group);
    return false;
  }

  private static String explainNoSource(List<String> others, DigestVote vote) {
    if (others.isEmpty()) {
      return "There is no other replica to repair it from.";
    }
    List<String> silent = others.stream().filter(member -> !vote.hasAnswered(member)).toList();
    List<String> uncounted =
        others.stream()
            .filter(member -> vote.hasAnswered(member) && vote.voteOf(member).isEmpty())
            .toList();
    return "No majority of the replicas agrees on a state to repair it from."
        + (uncounted.isEmpty()
            ? ""
            : " Too far behind or too damaged to count: " + RaftGroup.names(uncounted) + ".")
        + (silent.isEmpty() ? "" : " Bring back " + RaftGroup.names(silent) + ".");
  }

  /** Also after a success, so that damage that returns at once is not repaired in a tight loop. */
  private void scheduleRetry(GroupSpec spec, String blocker) {
    Retry last = retries.get(spec.group());
    if (!blocker.isEmpty()) {
      health.noteRepairBlocked(spec.group(), blocker);
      if (last == null || !last.cause().equals(blocker)) {
        LOG.warn("The replica of {} must wait; nothing is deleted. {}", spec.name(), blocker);
      }
    } else {
      health.notePaused(spec.group(), "");
    }
    Duration backoff =
        last == null || blocker.isEmpty()
            ? MIN_BACKOFF
            : Comparators.min(last.backoff().multipliedBy(2), MAX_BACKOFF);
    retries.put(spec.group(), new Retry(backoff, System.nanoTime() + backoff.toNanos(), blocker));
  }

  private static String describe(Exception failure) {
    Throwable cause = Futures.cause(failure);
    return Objects.requireNonNullElse(cause.getMessage(), cause.toString());
  }

  @Override
  public void close() {
    loop.close();
    throttle.close();
    queues.close();
    // Only now: a transfer would wait for ever for a fetch that was dropped.
    fetchers.shutdown();
    Uninterruptibles.awaitTerminationUninterruptibly(fetchers);
    confirmer.close();
    service.close();
  }
}
