package org.apache.ratis.server.impl;

import dev.lockstep.server.runtime.concurrent.CoalescingTask;
import java.time.Duration;
import java.util.Objects;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.server.raftlog.RaftLogIOException;
import org.jspecify.annotations.NullMarked;
import org.jspecify.annotations.Nullable;

/** Commits, if the division leads, and then applies: in one turn on a thread of the node's pool. */
@NullMarked
final class ThreadlessUpdater extends StateMachineUpdater {
  /** Then the other divisions get their turns. */
  private static final long TURN_NANOS = Duration.ofMillis(5).toNanos();

  private final ThreadlessServer server;
  private final RaftLog log;
  private final CoalescingTask task;
  private volatile boolean stopped;
  private volatile @Nullable Thread committing;
  private volatile long appliedIndex;

  ThreadlessUpdater(ThreadlessServer server) {
    super(
        server.getStateMachine(),
        server,
        server.getState(),
        server.getRaftLog().getSnapshotIndex(),
        server.getRaftServer().getProperties(),
        applied -> {});
    this.server = server;
    log = server.getRaftLog();
    appliedIndex = log.getSnapshotIndex();
    task = new CoalescingTask(server.host().applyPool(), this::takeTurn);
  }

  @Override
  void start() {}

  void schedule() {
    task.schedule();
  }

  void scheduleIfBehind() {
    if (appliedIndex < log.getLastCommittedIndex()) {
      schedule();
    }
  }

  @Override
  void notifyUpdater() {
    if (committing != Thread.currentThread()) {
      schedule();
    }
  }

  /**
   * Unlike Ratis's own, it waits only for the entry in hand, and not for all that has committed.
   */
  @Override
  void stopAndJoin() {
    stopped = true;
    synchronized (this) {
      committing = null;
    }
  }

  private void takeTurn() {
    try {
      commit();
      apply();
    } catch (RaftLogIOException | RuntimeException | Error e) {
      stopped = true;
      LOG.error("{} cannot go on", server.getMemberId(), e);
      server.close();
    }
  }

  private void commit() {
    if (server.getRole().getLeaderState().orElse(null) instanceof ThreadlessLeader leader) {
      committing = Thread.currentThread();
      leader.runEvents();
      committing = null;
    }
  }

  private synchronized void apply() throws RaftLogIOException {
    long began = System.nanoTime();
    while (!stopped && appliedIndex < log.getLastCommittedIndex()) {
      long index = appliedIndex + 1;
      if (!server.host().applyIfCommand(index)) {
        var unused = server.applyLogToStateMachine(Objects.requireNonNull(log.get(index)));
      }
      appliedIndex = index;
      if (System.nanoTime() - began > TURN_NANOS) {
        schedule();
        return;
      }
    }
  }
}
