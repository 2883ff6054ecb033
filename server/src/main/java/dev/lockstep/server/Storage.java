package dev.lockstep.server;

import dev.lockstep.server.config.Tuning;
import dev.lockstep.server.disk.DamageException;
import dev.lockstep.server.disk.DataDirectory;
import dev.lockstep.server.disk.Disk;
import dev.lockstep.server.journal.Journal;
import dev.lockstep.server.journal.JournalOptions;
import dev.lockstep.server.reclaim.Snapshotter;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's journal and state, which refer to each other and are opened together. */
record Storage(Journal journal, StateStore store, StateDirectory stateDirectory)
    implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Storage.class);
  private static final long MAX_CACHE_BYTES = 32 << 20;

  static Storage open(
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
            disk, Snapshotter.segmentBytes(tuning), (int) cacheBytes, /* directIo= */ true);
    Journal journal = Journal.open(directory.journal(), options, onFailure);
    if (!journal.usesDirectIo()) {
      LOG.info(
          "The file system of {} has no direct I/O, so the journal uses the page cache",
          directory.root());
    }
    try {
      var state = new StateDirectory(directory, journal, disk, tuning.storageMemoryBytes());
      return new Storage(journal, state.open(corrupt, onFailure), state);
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
