package dev.lockstep.server.replica.repair;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.TransferCall;
import dev.lockstep.internal.peer.TransferChunk;
import dev.lockstep.internal.state.Row;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.transport.Connection;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.transfer.LocalSource;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;

/** Serves snapshots to the replicas that fetch them. A damaged replica serves what is intact. */
final class SnapshotTransferService implements AutoCloseable {
  private static final int THREADS = 4;
  private static final Duration APPLY_WAIT = Duration.ofSeconds(3);

  private final Replicas replicas;
  private final StateStore store;
  private final EntryStore entries;
  private final ExecutorService pool = Threads.pool("snapshot-transfer", THREADS);

  /** A transfer lasts as long as its connection, which the transport closes if it falls silent. */
  private final Map<Connection, LocalSource> sources = new ConcurrentHashMap<>();

  SnapshotTransferService(
      PeerTransport transport, Replicas replicas, StateStore store, EntryStore entries) {
    this.replicas = replicas;
    this.store = store;
    this.entries = entries;
    transport.handle(Frame.BodyCase.TRANSFER, (from, frame) -> answer(from, frame.getTransfer()));
  }

  private CompletableFuture<Frame.Builder> answer(Connection from, TransferCall call) {
    return replicas
        .get(call.getGroup())
        .map(replica -> replica.awaitApplied(call.getLeastIndex(), APPLY_WAIT))
        .orElse(CompletableFuture.completedFuture(false))
        .thenApplyAsync(waited -> chunk(sourceFor(from, call), call), pool);
  }

  private static Frame.Builder chunk(LocalSource source, TransferCall call) {
    List<Row> rows =
        call.hasFirstOffset()
            ? source.batches(call.getFirstOffset(), call.getLastOffset())
            : source.nextRows();
    return Frame.newBuilder().setTransferChunk(TransferChunk.newBuilder().addAllRows(rows));
  }

  private LocalSource sourceFor(Connection to, TransferCall call) {
    LocalSource running = sources.get(to);
    if (running != null) {
      return running;
    }
    long group = call.getGroup();
    ReplicaHealth health = replicas.health();
    Keyspace keyspace =
        store
            .find(group)
            .filter(whole -> !health.hasLostRows(group))
            .orElseThrow(() -> new IllegalStateException("it has no state to give"));
    var source = new LocalSource(keyspace, entries, damage -> health.report(group, damage));
    if (source.appliedIndex() < call.getLeastIndex()) {
      source.close();
      throw new IllegalStateException("it has not applied entry " + call.getLeastIndex());
    }
    sources.put(to, source);
    Futures.onDone(
        to.closed(),
        (reason, failure) -> {
          sources.remove(to);
          source.close();
        });
    return source;
  }

  @Override
  public void close() {
    pool.shutdown();
  }
}
