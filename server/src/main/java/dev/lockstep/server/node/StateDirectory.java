package dev.lockstep.server.node;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Sets;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.DataDirectory;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.storage.disk.DiskReserve;
import dev.lockstep.server.storage.disk.NoRoomException;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.replica.DamageMark;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.CorruptTableException;
import dev.lockstep.statemachine.store.Salvage;
import dev.lockstep.statemachine.store.StateFiles;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.store.StorageException;
import dev.lockstep.statemachine.transfer.SalvagedReplicas;
import dev.lockstep.statemachine.transfer.SnapshotTransfer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens a node's RocksDB, and replaces one that is corrupt with what can be salvaged of it. */
final class StateDirectory {
  private static final Logger LOG = LoggerFactory.getLogger(StateDirectory.class);

  private final DataDirectory directory;
  private final Journal journal;
  private final Disk disk;
  private final long memoryBytes;
  private final Path copy;
  private final QuarantinedStates damaged;

  StateDirectory(DataDirectory directory, Journal journal, Disk disk, long memoryBytes) {
    this.directory = directory;
    this.journal = journal;
    this.disk = disk;
    this.memoryBytes = memoryBytes;
    copy = directory.root().resolve("state.salvaged");
    damaged = new QuarantinedStates(directory.root().resolve("state.damaged"), disk);
  }

  DiskReserve reserve() {
    return new DiskReserve(directory.root(), disk);
  }

  /** Salvages first if the state is known to be corrupt, or turns out to be. */
  StateStore open(boolean corrupt, Consumer<StorageException> onFailure) throws IOException {
    finishSalvage();
    boolean exists = checkNoFileIsLost();
    if (!corrupt || !exists) {
      try {
        return openChecked(onFailure);
      } catch (CorruptTableException e) {
        LOG.error("The state is damaged: {}", e.getMessage());
      }
    }
    salvage();
    return openChecked(onFailure);
  }

  /** Returns false if there is no state, and the journal holds all that one would. */
  private boolean checkNoFileIsLost() throws IOException {
    Path path = directory.state();
    boolean purged = journal.groups().stream().anyMatch(g -> journal.log(g).base().index() > 0);
    if (!purged && Files.notExists(path.resolve("CURRENT"))) {
      // What is left would keep RocksDB from starting afresh.
      QuarantinedStates.delete(path);
      return false;
    }
    Optional<Path> lost = StateFiles.missingFrom(path);
    if (lost.isPresent()) {
      throw new DamageException(lost.get() + " is missing.");
    }
    return true;
  }

  /** Beside a state that is lost or old, segments would look unused and be reclaimed. */
  private StateStore openChecked(Consumer<StorageException> onFailure) throws IOException {
    Path path = directory.state();
    // Until it is open, a failure is thrown and no more.
    var listener = new AtomicReference<Consumer<StorageException>>(failure -> {});
    StateStore store = openAt(path, failure -> requireNonNull(listener.get()).accept(failure));
    try {
      store
          .stagedGroups()
          .forEach(g -> SnapshotTransfer.finishInterrupted(store, g, journal.entries()));
      store.keyspaces().values().forEach(DamageMark::of);
      if (journal.groups().stream().anyMatch(group -> isBehindJournal(store, group))) {
        throw new DamageException("the state in " + path + " is older than the journal.");
      }
      listener.set(onFailure);
      return store;
    } catch (RuntimeException e) {
      store.close();
      throw e;
    }
  }

  private boolean isBehindJournal(StateStore store, long group) {
    long base = journal.log(group).base().index();
    return store
        .find(group)
        .map(
            keyspace ->
                DamageMark.of(keyspace).isEmpty()
                    && ReplicaState.progressOf(keyspace).getIndex() < base)
        // A deleted partition loses its slot before its log.
        .orElse(group == GroupIds.METADATA && base > 0);
  }

  private void salvage() throws IOException {
    Path state = directory.state();
    checkRoomToCopy(state);
    LOG.warn("Copying what can be read of {}; the rest will be fetched from other nodes", state);
    var unrepaired = new HashSet<Long>();
    try (StateStore store = openAt(Files.createDirectory(copy), failure -> {})) {
      Salvage salvage = Salvage.copy(state, store);
      for (long group : Sets.union(journal.groups(), store.keyspaces().keySet())) {
        if (SalvagedReplicas.mark(group, salvage, store)) {
          unrepaired.add(group);
        }
      }
      store.flush();
    } catch (RuntimeException e) {
      QuarantinedStates.delete(copy);
      throw e;
    }
    disk.syncDirectory(directory.root());
    damaged.add(state, unrepaired);
    finishSalvage();
  }

  private void checkRoomToCopy(Path state) throws IOException {
    long bytes =
        QuarantinedStates.list(state).stream().mapToLong(file -> file.toFile().length()).sum();
    try {
      reserve().checkRoomToBorrow(bytes);
    } catch (NoRoomException e) {
      throw new StorageException("The state is damaged, and cannot be salvaged yet", e);
    }
  }

  /** The copy is whole once the state has been moved aside; before that it is worth nothing. */
  private void finishSalvage() throws IOException {
    Path state = directory.root().resolve("state");
    if (Files.exists(copy) && Files.notExists(state)) {
      disk.rename(copy, state);
      disk.syncDirectory(directory.root());
    }
    QuarantinedStates.delete(copy);
  }

  /** Damaged states are kept for as long as any replica might turn out to need them. */
  PeriodicTask discardDamagedOnceRepaired(ReplicaHealth health) {
    var loop =
        new PeriodicTask(
            "state-discarder",
            Duration.ofMinutes(1),
            () -> damaged.discardUnneeded(health.troubledGroups()));
    health.changed().listen(loop::wake);
    loop.start();
    return loop;
  }

  private StateStore openAt(Path path, Consumer<StorageException> onFailure) {
    return StateStore.open(path, directory.identity().getIncarnation(), memoryBytes, onFailure);
  }
}
