package dev.lockstep.server.transport;

import dev.lockstep.internal.state.RunPosition;
import dev.lockstep.internal.state.Runs;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.storage.disk.SmallFile;
import java.io.IOException;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The runs that led to this data directory. A position that is in none of them shows that the
 * directory is a copy from before the node got there.
 */
final class RunHistory {
  private static final Logger LOG = LoggerFactory.getLogger(RunHistory.class);
  private static final int FORMAT = 1;
  private static final int MAX_RUNS = 1024;

  private final SmallFile file;
  private final Disk disk;
  private final LongSupplier sequence;
  private volatile List<RunPosition> starts = List.of();

  /** Begins a run, durably. The sequence is that of the journal's last sync batch. */
  RunHistory(Path directory, Disk disk, LongSupplier sequence) throws IOException {
    this.disk = disk;
    this.sequence = sequence;
    file = new SmallFile(directory.resolve("runs"), FORMAT);
    var runs = new ArrayList<RunPosition>();
    try {
      runs.addAll(Runs.parseFrom(file.exists() ? file.read() : new byte[0]).getStartsList());
    } catch (DamageException e) {
      LOG.warn("{} The other nodes will take this directory for an older copy.", e.getMessage());
    }
    RunPosition last =
        runs.isEmpty() ? RunPosition.getDefaultInstance() : runs.get(runs.size() - 1);
    runs.add(
        last.toBuilder()
            .setRun(last.getRun() + 1)
            .setRunId(new SecureRandom().nextLong() | 1)
            .setSequence(sequence.getAsLong())
            .build());
    store(runs.subList(Math.max(0, runs.size() - MAX_RUNS), runs.size()));
  }

  RunPosition current() {
    return thisRun().toBuilder().setSequence(sequence.getAsLong()).build();
  }

  /** Whether the journal was empty when this run began, and no run came before. */
  boolean isFirstRun() {
    return thisRun().getRun() == 1 && thisRun().getSequence() == 0;
  }

  /** Whether a peer has seen the node at this position, which this directory never reached. */
  boolean lacks(RunPosition seen) {
    List<RunPosition> runs = starts;
    if (seen.getRollbacks() != thisRun().getRollbacks()) {
      // What was lost in an earlier rollback has been dealt with.
      return seen.getRollbacks() > thisRun().getRollbacks();
    }
    long at = seen.getRun() - runs.get(0).getRun();
    if (at < 0) {
      return false;
    }
    if (at >= runs.size() || runs.get((int) at).getRunId() != seen.getRunId()) {
      return true;
    }
    RunPosition end = at + 1 < runs.size() ? runs.get((int) at + 1) : current();
    return seen.getSequence() > end.getSequence();
  }

  /** Records durably that the rollback is handled, so that it is not detected again. */
  void noteRollbackFrom(RunPosition seen) throws IOException {
    var runs = new ArrayList<>(starts);
    runs.set(runs.size() - 1, thisRun().toBuilder().setRollbacks(seen.getRollbacks() + 1).build());
    store(runs);
  }

  private RunPosition thisRun() {
    List<RunPosition> runs = starts;
    return runs.get(runs.size() - 1);
  }

  private void store(List<RunPosition> runs) throws IOException {
    file.write(disk, Runs.newBuilder().addAllStarts(runs).build().toByteArray());
    starts = List.copyOf(runs);
  }
}
