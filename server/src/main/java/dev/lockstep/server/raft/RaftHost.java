package dev.lockstep.server.raft;

import dev.lockstep.server.config.Tuning;
import dev.lockstep.server.journal.Journal;
import dev.lockstep.server.peer.PeerLink;
import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.Executor;
import org.apache.ratis.server.RaftServer;

/**
 * What the replicas of a node share.
 *
 * @param self this node's member id
 * @param pool for work that may wait on the disk or on Ratis's lock
 * @param review asks for every replica to be looked at soon
 */
record RaftHost(
    String self,
    RaftServer server,
    Journal journal,
    PeerLink link,
    Leaders leaders,
    Health health,
    Tuning tuning,
    InstantSource clock,
    ReplicaObserver observer,
    Executor pool,
    Runnable review) {

  /** A node whose disk hangs still answers pings, so it must give up leadership by itself. */
  boolean isDiskStuck() {
    Duration limit = tuning.failureTimeout().multipliedBy(5);
    return journal.stalledFor().compareTo(limit) > 0;
  }
}
