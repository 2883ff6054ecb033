package dev.lockstep.server.consensus;

import dev.lockstep.api.v1.Repair;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.statemachine.batches.DamagedBatchException;
import dev.lockstep.statemachine.replica.DamageMark;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.store.StorageException;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Which of this node's replicas are known to be wrong. Such a replica votes, but serves no one. */
public final class ReplicaHealth {
  private static final List<Damage.Kind> BY_SEVERITY =
      List.of(
          Damage.Kind.BYTES,
          Damage.Kind.DISPUTED,
          Damage.Kind.OUTVOTED,
          Damage.Kind.ROWS_LOST,
          Damage.Kind.DIVERGED);

  /**
   * What is wrong with a replica.
   *
   * @param repairBlocked why the last attempt to repair it failed; empty if none has
   */
  public record Trouble(Damage damage, String repairBlocked) {}

  private final StateStore store;
  private final InstantSource clock;
  private final Map<Long, Trouble> troubles = new ConcurrentHashMap<>();
  private final Map<Long, Repair> lastRepairs = new ConcurrentHashMap<>();
  private final Map<Long, String> pauses = new ConcurrentHashMap<>();
  private final ChangeNotifier changed = new ChangeNotifier();

  public ReplicaHealth(StateStore store, InstantSource clock) {
    this.clock = clock;
    this.store = store;
    store
        .keyspaces()
        .forEach(
            (group, keyspace) ->
                DamageMark.of(keyspace)
                    .ifPresent(found -> troubles.put(group, new Trouble(found, ""))));
  }

  public Optional<Trouble> of(long group) {
    return troubles.isEmpty() ? Optional.empty() : Optional.ofNullable(troubles.get(group));
  }

  public Set<Long> troubledGroups() {
    return Set.copyOf(troubles.keySet());
  }

  public boolean hasLostRows(long group) {
    return has(group, Damage.Kind.ROWS_LOST);
  }

  /** Whether no replica has lost rows, which may have pointed anywhere in the journal. */
  public boolean hasAllRows() {
    return troubles.keySet().stream().noneMatch(this::hasLostRows);
  }

  public boolean hasDiverged(long group) {
    return has(group, Damage.Kind.DIVERGED);
  }

  public boolean has(long group, Damage.Kind kind) {
    return of(group).filter(trouble -> trouble.damage().getKind() == kind).isPresent();
  }

  /** Fires when a replica is found wrong, and when it is repaired. */
  public ChangeNotifier changed() {
    return changed;
  }

  public static Damage describe(DamagedStateException found) {
    Damage.Builder damage = Damage.newBuilder().setDetail(String.valueOf(found.getMessage()));
    if (found instanceof DamagedBatchException records) {
      damage.setFirstOffset(records.firstOffset()).setLastOffset(records.lastOffset());
    }
    return damage.build();
  }

  public void report(long group, DamagedStateException found) {
    report(group, describe(found));
  }

  /** It takes effect at once, and outlasts a restart after the store's next flush. */
  public void report(long group, Damage damage) {
    if (record(group, damage)) {
      changed.fire();
    }
  }

  private synchronized boolean record(long group, Damage damage) {
    Optional<Keyspace> keyspace = store.find(group);
    Trouble known = troubles.get(group);
    if (keyspace.isEmpty() || (known != null && !isMoreSpecific(damage, known.damage()))) {
      return false;
    }
    troubles.put(group, new Trouble(damage, known == null ? "" : known.repairBlocked()));
    try {
      DamageMark.set(keyspace.get(), damage);
    } catch (StorageException e) {
      // The replica was just deleted or replaced, or the node is stopping on account of this.
    }
    return true;
  }

  private static boolean isMoreSpecific(Damage damage, Damage known) {
    int moreSevere = severity(damage.getKind()) - severity(known.getKind());
    return moreSevere > 0
        || (moreSevere == 0 && damage.hasFirstOffset() && !known.hasFirstOffset());
  }

  private static int severity(Damage.Kind kind) {
    return BY_SEVERITY.indexOf(kind);
  }

  public void noteRepairBlocked(long group, String why) {
    troubles.computeIfPresent(group, (same, trouble) -> new Trouble(trouble.damage(), why));
  }

  /** Why the replica's catch-up waits for room on the disk; empty if it does not. */
  public String pause(long group) {
    return pauses.getOrDefault(group, "");
  }

  public void notePaused(long group, String why) {
    pauses.compute(group, (same, before) -> why.isEmpty() ? null : why);
  }

  public Optional<Repair> lastRepair(long group) {
    return Optional.ofNullable(lastRepairs.get(group));
  }

  /**
   * Lets the replica serve again, unless it was meanwhile found to have more severe damage than the
   * remedy cures. Returns whether it may serve.
   */
  public boolean noteRepaired(long group, Damage.Kind worstRepaired) {
    synchronized (this) {
      Trouble trouble = troubles.get(group);
      if (trouble == null) {
        return true;
      }
      Damage damage = trouble.damage();
      if (severity(damage.getKind()) > severity(worstRepaired)) {
        return false;
      }
      store.find(group).ifPresent(DamageMark::clear);
      // One that has lost a dispute is outvoted by now, so this one had nothing wrong with it.
      if (damage.getKind() != Damage.Kind.DISPUTED) {
        lastRepairs.put(
            group,
            Repair.newBuilder()
                .setDamage(damage.getDetail())
                .setMendedAtMs(clock.millis())
                .build());
      }
      troubles.remove(group);
    }
    changed.fire();
    return true;
  }

  /** For a replica whose rows have been dropped. */
  void forget(long group) {
    synchronized (this) {
      lastRepairs.remove(group);
      pauses.remove(group);
      if (troubles.remove(group) == null) {
        return;
      }
    }
    changed.fire();
  }
}
