package dev.lockstep.server;

import dev.lockstep.server.config.Tuning;
import dev.lockstep.server.disk.DamageException;
import dev.lockstep.server.disk.DataDirectory;
import dev.lockstep.server.disk.Disk;
import dev.lockstep.server.journal.Journal;
import dev.lockstep.server.journal.JournalOptions;
import dev.lockstep.server.reclaim.Snapshotter;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.Slot;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's journal and state, which refer to each other and are opened together. */
record Storage(Journal journal, StateStore store) implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Storage.class);
  private static final long MAX_CACHE_BYTES = 32 << 20;

  static Storage open(
      DataDirectory directory, Tuning tuning, Disk disk, Consumer<StorageException> onFailure)
      throws IOException {
    // A new journal under the old incarnation would forget votes that were cast.
    if (directory.identity().hasFounding() && !Journal.existsIn(directory.journal())) {
      throw new DamageException("the journal in " + directory.journal() + " is missing.");
    }
    long cacheBytes =
        Math.max(
            JournalOptions.MIN_CACHE_BYTES,
            Math.min(MAX_CACHE_BYTES, tuning.memoryBudgetBytes() / 4));
    var options =
        new JournalOptions(
            disk, Snapshotter.segmentBytes(tuning), (int) cacheBytes, /* directIo= */ true);
    Journal journal = Journal.open(directory.journal(), options, onFailure);
    if (!journal.usesDirectIo()) {
      LOG.info(
          "The file system of {} has no direct I/O, so the journal uses the page cache",
          directory.root());
    }
    try {
      return new Storage(journal, openState(directory, journal, tuning, onFailure));
    } catch (IOException | RuntimeException e) {
      journal.close();
      throw e;
    }
  }

  /** Beside a state that is lost or old, segments would look unused and be reclaimed. */
  private static StateStore openState(
      DataDirectory directory, Journal journal, Tuning tuning, Consumer<StorageException> onFailure)
      throws IOException {
    Path path = directory.state();
    boolean purged = journal.groups().stream().anyMatch(g -> journal.log(g).base().index() > 0);
    // Without this file RocksDB would start afresh, and delete its tables.
    if (purged && Files.notExists(path.resolve("CURRENT"))) {
      throw new DamageException(path.resolve("CURRENT") + " is missing.");
    }
    String incarnation = directory.identity().getIncarnation();
    StateStore store = StateStore.open(path, incarnation, tuning.storageMemoryBytes(), onFailure);
    try {
      if (isBehind(store.slots(), journal)) {
        throw new DamageException("the state in " + path + " is older than the journal.");
      }
      return store;
    } catch (RuntimeException e) {
      store.close();
      throw e;
    }
  }

  private static boolean isBehind(Map<Long, Slot> slots, Journal journal) {
    for (long group : journal.groups()) {
      Slot slot = slots.get(group);
      // A deleted partition loses its slot before its log.
      boolean deleted = slot == null && group != GroupIds.METADATA;
      long applied = slot == null ? 0 : ReplicaState.progressOf(slot).getIndex();
      if (!deleted && applied < journal.log(group).base().index()) {
        return true;
      }
    }
    return false;
  }

  @Override
  public void close() throws IOException {
    try {
      store.close();
    } finally {
      journal.close();
    }
  }
}
