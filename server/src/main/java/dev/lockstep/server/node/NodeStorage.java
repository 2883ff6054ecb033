package dev.lockstep.server.node;

import dev.lockstep.server.replica.snapshot.Snapshotter;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.DataDirectory;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.storage.journal.JournalOptions;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's journal and state, which refer to each other and are opened together. */
record NodeStorage(Journal journal, StateStore store, StateDirectory stateDirectory)
    implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeStorage.class);
  private static final long MAX_CACHE_BYTES = 32 << 20;

  static NodeStorage open(
      DataDirectory directory,
      Tuning tuning,
      Disk disk,
      boolean corrupt,
      Consumer<StorageException> onFailure)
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
            disk,
            Snapshotter.segmentBytes(tuning),
            (int) cacheBytes,
            tuning.memoryBudgetBytes() / 4,
            /* directIo= */ true);
    Journal journal = Journal.open(directory.journal(), options, onFailure);
    if (!journal.usesDirectIo()) {
      LOG.info(
          "The file system of {} has no direct I/O, so the journal uses the page cache",
          directory.root());
    }
    try {
      var state = new StateDirectory(directory, journal, disk, tuning.storageMemoryBytes());
      return new NodeStorage(journal, state.open(corrupt, onFailure), state);
    } catch (IOException | RuntimeException e) {
      journal.close();
      throw e;
    }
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
