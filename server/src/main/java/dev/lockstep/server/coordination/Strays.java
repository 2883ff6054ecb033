package dev.lockstep.server.coordination;

import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.OpenRow;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.flow.Futures;
import dev.lockstep.server.raft.Replica;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends the open transactions that their coordinator has forgotten, as it may after {@code cluster
 * recover}. They would hold the last stable offset for ever.
 */
final class Strays {
  private static final Logger LOG = LoggerFactory.getLogger(Strays.class);
  private static final Duration INTERVAL = Duration.ofSeconds(2);

  private final Cluster cluster;
  private final Enlistments enlistments;
  private final Set<OpenRow> asked = ConcurrentHashMap.newKeySet();
  private long nextNanos = System.nanoTime();

  Strays(Cluster cluster, Enlistments enlistments) {
    this.cluster = cluster;
    this.enlistments = enlistments;
  }

  void review() {
    if (System.nanoTime() - nextNanos < 0) {
      return;
    }
    nextNanos = System.nanoTime() + INTERVAL.toNanos();
    for (Partition partition : Partition.allOf(cluster.catalog().current())) {
      cluster
          .routing()
          .replica(partition)
          .filter(replica -> replica.leadership().isReady())
          .ifPresent(replica -> review(partition, replica));
    }
  }

  /**
   * A coordinator that takes the partition in again will send a marker. One that refuses will not.
   */
  private void review(Partition partition, Replica replica) {
    for (OpenRow open : replica.partitionLog().orElseThrow().transactions().open()) {
      if (replica.proposer().time() > open.getDeadlineMs() + INTERVAL.toMillis()
          && asked.add(open)) {
        Futures.onDone(
            Futures.attempt(() -> enlistments.enlist(open.getTransaction(), partition, replica)),
            (enlisted, failure) -> {
              asked.remove(open);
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
