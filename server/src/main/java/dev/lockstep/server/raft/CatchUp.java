package dev.lockstep.server.raft;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.SnapshotCall;
import dev.lockstep.internal.state.Row;
import dev.lockstep.server.flow.Futures;
import dev.lockstep.server.flow.Threads;
import dev.lockstep.server.peer.Connection;
import dev.lockstep.server.peer.PeerLink;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.Slot;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.store.StateStore;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Fetches a snapshot for a replica that its leader's log no longer reaches. The replica keeps its
 * old state, and its vote, until the whole snapshot is here; a crash before that costs only time.
 */
final class CatchUp implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(CatchUp.class);
  private static final int MAX_TRANSFERS = 2;
  private static final Duration CHUNK_TIMEOUT = Duration.ofMinutes(1);
  private static final Duration PAUSE_AFTER_FAILURE = Duration.ofSeconds(2);

  private final Replicas replicas;
  private final StateStore store;
  private final PeerLink link;
  private final ExecutorService pool = Threads.pool("catch-up", MAX_TRANSFERS);
  private final Set<Replica> underWay = ConcurrentHashMap.newKeySet();

  CatchUp(Replicas replicas, StateStore store, PeerLink link) {
    this.replicas = replicas;
    this.store = store;
    this.link = link;
  }

  /** The leader keeps asking, so a failed transfer is begun again. */
  void begin(Replica replica, String source) {
    if (underWay.add(replica)) {
      pool.execute(() -> run(replica, source));
    }
  }

  private void run(Replica replica, String source) {
    String name = replica.spec().name();
    Duration pause = Duration.ZERO;
    try {
      if (!replica.isClosed() && !pool.isShutdown()) {
        LOG.info("Fetching a snapshot of {} from {}", name, MemberIds.nameOf(source));
        replicas.install(replica, fetch(replica, source));
        LOG.info("Installed the snapshot of {}", name);
      }
    } catch (StateClosedException e) {
      LOG.debug("The replica of {} was closed while it fetched a snapshot", name);
    } catch (IOException | RuntimeException e) {
      LOG.warn("Cannot fetch a snapshot of {}: {}", name, Futures.cause(e).toString());
      pause = PAUSE_AFTER_FAILURE;
    }
    Futures.onDone(Futures.after(pause), (over, failure) -> underWay.remove(replica));
  }

  private Slot fetch(Replica replica, String source) throws IOException {
    try (Connection connection = link.peer(source).orElseThrow().openBulk()) {
      Slot staged = store.stage();
      try {
        copy(replica, connection, staged);
        return staged;
      } catch (CompletionException | StateClosedException e) {
        store.discard(staged);
        throw e;
      }
    }
  }

  private void copy(Replica replica, Connection connection, Slot staged) {
    List<Row> rows = requestChunk(replica, connection).join();
    while (!rows.isEmpty()) {
      if (replica.isClosed() || pool.isShutdown()) {
        throw new StateClosedException();
      }
      CompletableFuture<List<Row>> next = requestChunk(replica, connection);
      var batch = new RowBatch();
      rows.forEach(row -> batch.put(row.getKey().toByteArray(), row.getValue().toByteArray()));
      staged.write(batch);
      rows = next.join();
    }
  }

  private static CompletableFuture<List<Row>> requestChunk(Replica replica, Connection connection) {
    return connection
        .call(Frame.newBuilder().setSnapshot(SnapshotCall.newBuilder().setGroup(replica.group())))
        .orTimeout(CHUNK_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
        .thenApply(answer -> answer.getSnapshotChunk().getRowsList());
  }

  @Override
  public void close() {
    pool.shutdown();
    Uninterruptibles.awaitTerminationUninterruptibly(pool);
  }
}
