package dev.lockstep.server.transport;

import dev.lockstep.internal.state.PeerPositions;
import dev.lockstep.internal.state.RunPosition;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.storage.disk.SmallFile;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BinaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The last position that each peer has announced, kept through restarts of both. */
final class SeenPositions implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SeenPositions.class);
  private static final int FORMAT = 1;

  /** What a crash of this node can cost. Each write takes two fsyncs. */
  private static final Duration SAVE_INTERVAL = Duration.ofMillis(200);

  /** Of two runs with one number, the one that is heard later is the one that runs. */
  private static final Comparator<RunPosition> BY_RUN =
      Comparator.comparingLong(RunPosition::getRollbacks).thenComparingLong(RunPosition::getRun);

  private final SmallFile file;
  private final Disk disk;
  private final Map<String, RunPosition> positions = new ConcurrentHashMap<>();
  private final PeriodicTask loop = new PeriodicTask("peer-positions", SAVE_INTERVAL, this::save);
  private Map<String, RunPosition> saved;

  SeenPositions(Path directory, Disk disk) throws IOException {
    this.disk = disk;
    file = new SmallFile(directory.resolve("peers"), FORMAT);
    try {
      positions.putAll(
          PeerPositions.parseFrom(file.exists() ? file.read() : new byte[0]).getPositionsMap());
    } catch (DamageException e) {
      LOG.warn("{} It is written anew.", e.getMessage());
    }
    saved = Map.copyOf(positions);
    loop.start();
  }

  Optional<RunPosition> of(String member) {
    return Optional.ofNullable(positions.get(member));
  }

  void note(String member, RunPosition announced) {
    BinaryOperator<RunPosition> later =
        (known, heard) -> {
          int order = BY_RUN.compare(heard, known);
          boolean sameRun = order == 0 && heard.getRunId() == known.getRunId();
          return order < 0 || (sameRun && heard.getSequence() < known.getSequence())
              ? known
              : heard;
        };
    positions.merge(member, announced, later);
  }

  void forget(Set<String> members) {
    positions.keySet().removeAll(members);
  }

  private void save() throws IOException {
    Map<String, RunPosition> current = Map.copyOf(positions);
    if (!current.equals(saved)) {
      file.write(disk, PeerPositions.newBuilder().putAllPositions(current).build().toByteArray());
      saved = current;
    }
  }

  @Override
  public void close() throws IOException {
    loop.close();
    save();
  }
}
