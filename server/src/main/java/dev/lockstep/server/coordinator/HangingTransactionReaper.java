package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.OpenRow;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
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
 * recover}. The last stable offset would never pass them.
 */
final class HangingTransactionReaper {
  private static final Logger LOG = LoggerFactory.getLogger(HangingTransactionReaper.class);

  /** A transaction is checked each time that it has stayed open for so long. */
  private static final Duration CHECK_AFTER = Duration.ofSeconds(10);

  private record Key(long group, Transaction transaction) {}

  private final Cluster cluster;
  private final TransactionEnlister enlister;
  private final Set<Key> inFlight = ConcurrentHashMap.newKeySet();

  /** By this node's own clock, since a coordinator's deadline is in that coordinator's time. */
  private Map<Key, Long> dueNanos = new HashMap<>();

  private final TokenBucket passes = new TokenBucket(1, Duration.ofSeconds(2));

  HangingTransactionReaper(Cluster cluster, TransactionEnlister enlister) {
    this.cluster = cluster;
    this.enlister = enlister;
  }

  void review() {
    if (passes.tryTake()) {
      Map<Key, Long> earlier = dueNanos;
      dueNanos = new HashMap<>();
      cluster.forEachLed((partition, replica) -> review(partition, replica, earlier));
    }
  }

  /**
   * A coordinator that enlists the partition again will send a marker. One that refuses will not.
   */
  private void review(Partition partition, Replica replica, Map<Key, Long> earlier) {
    long now = System.nanoTime();
    long later = now + CHECK_AFTER.toNanos();
    for (OpenRow open : replica.partitionLog().orElseThrow().transactions().open()) {
      var key = new Key(partition.id(), open.getTransaction());
      long due = earlier.getOrDefault(key, later);
      boolean isDue = now - due >= 0 && inFlight.add(key);
      dueNanos.put(key, isDue ? later : due);
      if (isDue) {
        Futures.onDone(
            Futures.attempt(
                () ->
                    enlister.enlist(open.getTransaction(), EnlistMode.NATIVE, partition, replica)),
            (enlisted, failure) -> {
              inFlight.remove(key);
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
