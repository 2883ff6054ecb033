package org.apache.ratis.server.impl;

import com.google.common.base.Preconditions;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.ratis.proto.RaftProtos.RaftPeerRole;
import org.jspecify.annotations.NullMarked;
import org.jspecify.annotations.Nullable;

/** Begins and ends a division's roles, for each of which Ratis would start a thread. */
@NullMarked
final class ThreadlessRole extends RoleInfo {
  private final ThreadlessServer server;
  private volatile @Nullable ThreadlessElection election;
  private boolean closed;

  ThreadlessRole(ThreadlessServer server) {
    super(server.getId());
    this.server = server;
  }

  @Override
  void transitionRole(RaftPeerRole role) {
    super.transitionRole(role);
    server.host().roleChanged();
  }

  /** A follower's state is only its election timer, and the host decides when to campaign. */
  @Override
  void startFollowerState(RaftServerImpl same, Object reason) {
    // Once more, for only now has the term been raised, and it decides whose claim counts.
    server.host().roleChanged();
  }

  @Override
  void startLeaderElection(RaftServerImpl same, boolean skipPreVote) {
    if (!closed) {
      var started = new ThreadlessElection(server);
      election = started;
      started.start(skipPreVote);
    }
  }

  /** Ends any election, and begins no other. Call under the division's lock. */
  void closeElections() {
    closed = true;
    var unused = shutdownLeaderElection();
  }

  @Override
  CompletableFuture<Void> shutdownLeaderElection() {
    ThreadlessElection ending = election;
    election = null;
    if (ending != null) {
      ending.end();
    }
    return CompletableFuture.completedFuture(null);
  }

  CompletableFuture<Void> electionEnded() {
    ThreadlessElection current = election;
    return current == null ? CompletableFuture.completedFuture(null) : current.ended();
  }

  @Override
  @SuppressWarnings("unchecked") // The field's type.
  LeaderStateImpl updateLeaderState(RaftServerImpl same) {
    var leader = new ThreadlessLeader(server);
    AtomicReference<LeaderStateImpl> current =
        RatisReflection.LEADER_STATE.get(this, AtomicReference.class);
    Preconditions.checkState(current.compareAndSet(null, leader), "It leads already");
    return leader;
  }
}
