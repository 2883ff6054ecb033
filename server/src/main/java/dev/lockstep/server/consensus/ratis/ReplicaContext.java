package dev.lockstep.server.consensus.ratis;

import dev.lockstep.server.consensus.LeaderTable;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.ReplicaObserver;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.transport.PeerTransport;
import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.Executor;
import org.apache.ratis.server.RaftServer;

/**
 * What the replicas of a node share.
 *
 * @param self this node's member id
 * @param pool for work that may wait on the disk or on Ratis's lock
 * @param stepDownPool for work that never waits on the disk
 */
record ReplicaContext(
    String self,
    RaftServer server,
    Journal journal,
    PeerTransport transport,
    LeaderTable leaders,
    ReplicaHealth health,
    Tuning tuning,
    InstantSource clock,
    ReplicaObserver observer,
    Executor pool,
    Executor applyPool,
    Executor stepDownPool,
    ReviewScheduler reviews) {

  /** A node whose disk hangs still answers pings, so it must give up leadership by itself. */
  boolean isDiskStuck() {
    Duration limit = tuning.failureTimeout().multipliedBy(5);
    return journal.stalledFor().compareTo(limit) > 0;
  }
}
