package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.OpenRow;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends the open transactions that their coordinator has forgotten, as it may after {@code cluster
 * recover}. They would hold the last stable offset for ever.
 */
final class HangingTransactionReaper {
  private static final Logger LOG = LoggerFactory.getLogger(HangingTransactionReaper.class);
  private static final Duration INTERVAL = Duration.ofSeconds(2);

  /** A transaction is asked about each time that it has stayed open for so long. */
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  private record Part(long group, Transaction transaction) {}

  private final Cluster cluster;
  private final TransactionEnlister enlister;
  private final Set<Part> asked = ConcurrentHashMap.newKeySet();

  /** By this node's own clock, since a coordinator's deadline is in that coordinator's time. */
  private Map<Part, Long> dueNanos = new HashMap<>();

  private long nextNanos = System.nanoTime();

  HangingTransactionReaper(Cluster cluster, TransactionEnlister enlister) {
    this.cluster = cluster;
    this.enlister = enlister;
  }

  void review() {
    if (System.nanoTime() - nextNanos < 0) {
      return;
    }
    nextNanos = System.nanoTime() + INTERVAL.toNanos();
    Map<Part, Long> earlier = dueNanos;
    dueNanos = new HashMap<>();
    for (Partition partition : Partition.allOf(cluster.metadataCache().current())) {
      cluster
          .routing()
          .replica(partition)
          .filter(replica -> replica.leadership().isReady())
          .ifPresent(replica -> review(partition, replica, earlier));
    }
  }

  /**
   * A coordinator that takes the partition in again will send a marker. One that refuses will not.
   */
  private void review(Partition partition, Replica replica, Map<Part, Long> earlier) {
    long now = System.nanoTime();
    long later = now + PATIENCE.toNanos();
    for (OpenRow open : replica.partitionLog().orElseThrow().transactions().open()) {
      var part = new Part(partition.id(), open.getTransaction());
      long due = earlier.getOrDefault(part, later);
      boolean ask = now - due >= 0 && asked.add(part);
      dueNanos.put(part, ask ? later : due);
      if (ask) {
        Futures.onDone(
            Futures.attempt(() -> enlister.enlist(open.getTransaction(), partition, replica)),
            (enlisted, failure) -> {
              asked.remove(part);
              if (failure instanceof ApiException refusal && !refusal.detail().getRetriable()) {
                abort(open.getTransaction(), partition, replica);
              }
            });
      }
    }
  }

  private static void abort(Transaction transaction, Partition partition, Replica replica) {
    if (replica.partitionLog().orElseThrow().transactions().isOpen(transaction)) {
      LOG.warn(
          "Aborting a transaction of {} in {}: its coordinator no longer knows it",
          transaction.getTransactionalId(),
          partition.name());
      var marker =
          Marker.newBuilder()
              .setProducerId(transaction.getProducerId())
              .setEpoch(transaction.getEpoch())
              .setFate(Fate.FATE_EXPIRED);
      var unused = replica.proposer().propose(Operation.newBuilder().setMark(marker));
    }
  }
}
