package dev.lockstep.server.coordinator;

import dev.lockstep.internal.state.ChangeHold;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.store.StateClosedException;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Releases the cuts that keep a full disk from being freed. Their backups begin again. */
final class CutEviction {
  private static final Logger LOG = LoggerFactory.getLogger(CutEviction.class);

  private final Cluster cluster;
  private final PeerTransport transport;
  private final TokenBucket passes = new TokenBucket(1, Duration.ofSeconds(1));

  CutEviction(Cluster cluster, PeerTransport transport) {
    this.cluster = cluster;
    this.transport = transport;
  }

  void review() {
    if (passes.tryTake()) {
      cluster.forEachLed(
          (partition, replica) -> {
            if (partition.members().stream()
                .anyMatch(id -> transport.conditionOf(id).getDiskFull())) {
              evict(partition, replica);
            }
          });
    }
  }

  private static void evict(Partition partition, Replica replica) {
    PartitionLog log = replica.partitionLog().orElseThrow();
    long timeMs = replica.proposer().time();
    if (!log.leases().isHeld(timeMs)) {
      return;
    }
    try (LogView view = log.view()) {
      for (String cutId : log.leases().keepingSpace(view, timeMs)) {
        LOG.warn("Releasing a backup's cut of {}: a disk is nearly full", partition.name());
        var release = ChangeHold.newBuilder().setCutId(cutId).setAction(ChangeHold.Action.RELEASE);
        var unused = replica.proposer().propose(Operation.newBuilder().setChangeHold(release));
      }
    } catch (StateClosedException deposed) {
      // The next leader releases them.
    }
  }
}
