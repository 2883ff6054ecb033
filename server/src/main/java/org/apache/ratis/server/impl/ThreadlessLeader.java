package org.apache.ratis.server.impl;

import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.leader.FollowerInfo;
import org.apache.ratis.server.leader.LeaderState.StepDownReason;
import org.apache.ratis.server.leader.LogAppender;
import org.apache.ratis.util.MemoizedSupplier;
import org.jspecify.annotations.NullMarked;

/** A leader whose events run on the node's pools, under the lock that its thread would take. */
@NullMarked
final class ThreadlessLeader extends LeaderStateImpl {
  private final ThreadlessServer server;
  private final long term;
  private final StateUpdateEvent updateCommit =
      RatisReflection.UPDATE_COMMIT_EVENT.get(this, StateUpdateEvent.class);
  private final StateUpdateEvent checkStaging =
      RatisReflection.CHECK_STAGING_EVENT.get(this, StateUpdateEvent.class);
  private final AtomicBoolean commitDue = new AtomicBoolean();
  private final AtomicBoolean stagingDue = new AtomicBoolean();

  ThreadlessLeader(ThreadlessServer server) {
    super(server);
    this.server = server;
    term = server.getState().getCurrentTerm();
  }

  @Override
  void start() {
    // Appends the first entry of the term.
    RatisReflection.STARTUP_ENTRY.get(this, MemoizedSupplier.class).get();
    getLogAppenders().forEach(LogAppender::start);
  }

  /** The host steps a leader down, by what it knows of nodes and not by heartbeats. */
  @Override
  public boolean checkLeadership() {
    return isRunning();
  }

  @Override
  public void onFollowerSuccessAppendEntries(FollowerInfo follower) {
    boolean staged = isFollowerBootstrapping(follower);
    super.onFollowerSuccessAppendEntries(follower);
    if (staged) {
      stagingDue.set(true);
      server.updater().schedule();
    }
  }

  @Override
  void submitUpdateCommitEvent() {
    if (mayCommitMore()) {
      commitDue.set(true);
      server.updater().schedule();
    }
  }

  /** Of three fsyncs only one commits the entry. The others need not wake a thread. */
  private boolean mayCommitMore() {
    RaftConfigurationImpl configuration = server.getRaftConf();
    long committed = server.getRaftLog().getLastCommittedIndex();
    if (!configuration.isStable() || configuration.getLogEntryIndex() > committed) {
      return true;
    }
    return server.getRaftLog().getFlushIndex() > committed
        && configuration.hasMajority(voter -> matchIndex(voter) > committed, server.getId());
  }

  private long matchIndex(RaftPeerId voter) {
    return getLogAppender(voter).map(appender -> appender.getFollower().getMatchIndex()).orElse(0L);
  }

  /** For the updater, before it applies. */
  void runEvents() {
    if (stagingDue.getAndSet(false)) {
      whileLeading(checkStaging::execute);
    }
    if (commitDue.getAndSet(false)) {
      whileLeading(updateCommit::execute);
    }
  }

  @Override
  void submitStepDownEvent(long newTerm, StepDownReason reason) {
    Executor pool = newTerm > term ? server.host().blockingPool() : server.host().stepDownPool();
    pool.execute(() -> whileLeading(() -> RatisReflection.stepDown(this, newTerm, reason)));
  }

  private void whileLeading(Runnable event) {
    // First without the lock, which whoever deposed this leader may hold for an fsync.
    if (isRunning()) {
      synchronized (server) {
        if (isRunning()) {
          event.run();
        }
      }
    }
  }
}
