package dev.lockstep.server.transport;

import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.state.RunPosition;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds out whether this node runs on an older copy of its directory. Every frame says how far the
 * sender's journal has come, and every handshake tells the other side the last that it has said.
 */
public final class RollbackDetector implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RollbackDetector.class);

  /** Keeps the node from voting on what it has forgotten. It must be durable when it returns. */
  public interface Response {
    void rolledBack() throws IOException;
  }

  private final RunHistory history;
  private final SeenPositions seen;
  private final Response response;
  private final LongSupplier sequence;
  private final Set<String> heardFrom = new HashSet<>();

  /** The sequence is that of the journal's last sync batch. */
  public RollbackDetector(Path directory, Disk disk, LongSupplier sequence, Response response)
      throws IOException {
    this.response = response;
    this.sequence = sequence;
    history = new RunHistory(directory, disk, sequence);
    seen = new SeenPositions(directory, disk);
  }

  RunPosition position() {
    return history.current();
  }

  long sequence() {
    return sequence.getAsLong();
  }

  boolean isFirstRun() {
    return history.isFirstRun();
  }

  SeenPositions seen() {
    return seen;
  }

  /**
   * Takes a peer's hello, which must come before any ping to it replaces what it has seen. Returns
   * false if that peer has talked to another node with this identity since this one started.
   */
  synchronized boolean check(Hello hello) throws IOException {
    String peer = MemberIds.of(hello.getSender());
    Optional<RunPosition> lost =
        Optional.of(hello.getLastSeen()).filter(last -> hello.hasLastSeen() && history.lacks(last));
    if (lost.isPresent()) {
      if (heardFrom.contains(peer)) {
        return false;
      }
      LOG.warn(
          "Node {} has seen writes of this node that its data directory lacks: it is an older copy,"
              + " or has lost the end of its journal. No replica here votes until it has caught up.",
          hello.getSender().getName());
      response.rolledBack();
      history.noteRollbackFrom(lost.get());
    }
    // Until its own files are open, a peer does not know what it has seen.
    if (hello.getPing().hasPosition()) {
      heardFrom.add(peer);
    }
    return true;
  }

  @Override
  public void close() throws IOException {
    seen.close();
  }
}
