package dev.lockstep.server.replica.maintenance;

import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.ReplicaWatch;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.Pacer;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.statemachine.compaction.IndexUpdater;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.StateClosedException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;

/**
 * Keeps the key indexes up to date behind the appends, builds them after a topic becomes compacted
 * or a replica is repaired, and sweeps them. Every replica does this for itself.
 */
final class KeyIndexer implements AutoCloseable {
  private final Replicas replicas;
  private final Pacer pacer;
  private final ReplicaWatch watch;
  private final PeriodicTask loop =
      new PeriodicTask("key-indexer", Duration.ofMillis(500), this::work);

  /** The applied index at which there was last nothing to do. */
  private final Map<Replica, Long> settled = new HashMap<>();

  /** The node's appends to compacted partitions when all indexes were last up to date. */
  private long caughtUpAtBytes;

  KeyIndexer(Replicas replicas, Pacer pacer) {
    this.pacer = pacer;
    this.replicas = replicas;
    watch = replicas.watch();
    loop.start();
  }

  /** One step for each in turn, so that a large partition does not keep the others waiting. */
  private void work() {
    var unsettled = new ArrayList<Replica>();
    watch.visit(
        replica -> {
          if (replica.isClosed()) {
            settled.remove(replica);
            return false;
          }
          // It stays in the watch until a pass finds it settled.
          return replica
                  .partitionLog()
                  .filter(log -> log.head().getPolicy().getCompact())
                  .isPresent()
              && settled.getOrDefault(replica, -1L) != replica.appliedIndex()
              && unsettled.add(replica);
        });
    long endNanos = System.nanoTime() + Duration.ofSeconds(1).toNanos();
    Runnable pauses = pacer.indexPauses();
    while (!unsettled.isEmpty() && !loop.isClosed() && System.nanoTime() - endNanos < 0) {
      unsettled.removeIf(replica -> isDoneAfterStep(replica, () -> pause(replica, pauses)));
    }
    if (unsettled.isEmpty()) {
      caughtUpAtBytes = pacer.appends().compactedBytes();
    } else {
      loop.wake();
    }
  }

  private void pause(Replica replica, Runnable pauses) {
    if (loop.isClosed() || replica.isClosed()) {
      throw new StateClosedException();
    }
    if (pacer.appends().compactedBytes() - caughtUpAtBytes < IndexUpdater.MAX_DEFERRED_BYTES) {
      pauses.run();
    }
  }

  private boolean isDoneAfterStep(Replica replica, Runnable pause) {
    if (replica.isClosed() || replicas.health().of(replica.group()).isPresent()) {
      return true;
    }
    long applied = replica.appliedIndex();
    IndexUpdater index = replica.partitionLog().orElseThrow().index();
    try {
      boolean done = index.advance(Long.MAX_VALUE, pause) && index.sweep();
      if (done) {
        settled.put(replica, applied);
      }
      pause.run();
      return done;
    } catch (DamagedStateException e) {
      replicas.health().report(replica.group(), e);
      return true;
    } catch (StateClosedException e) {
      return true;
    }
  }

  @Override
  public void close() {
    loop.close();
  }
}
