package org.apache.ratis.server.impl;

import com.google.common.util.concurrent.MoreExecutors;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import org.apache.ratis.proto.RaftProtos.CommitInfoProto;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.server.storage.LockstepStorage;
import org.apache.ratis.server.storage.RaftStorage.StartupOption;
import org.apache.ratis.statemachine.StateMachine;
import org.apache.ratis.util.LifeCycle;
import org.apache.ratis.util.MemoizedCheckedSupplier;
import org.apache.ratis.util.MemoizedSupplier;
import org.jspecify.annotations.NullMarked;

/** A division that has no thread, pool, timer or directory of its own. */
@NullMarked
final class ThreadlessServer extends RaftServerImpl {
  private static final ExecutorService CALLING_THREAD = MoreExecutors.newDirectExecutorService();

  private final DivisionHost host;
  private final ThreadlessRole role;

  ThreadlessServer(RaftServer server, RaftGroup group, StateMachine stateMachine, DivisionHost host)
      throws IOException {
    super(group, stateMachine, (RaftServerProxy) server, StartupOption.RECOVER);
    this.host = host;
    role = new ThreadlessRole(this);
    RatisReflection.ROLE.set(this, role);
    RatisReflection.JMX_ADAPTER.set(
        this,
        new RaftServerJmxAdapter(this) {
          @Override
          boolean registerMBean() {
            return false;
          }
        });
  }

  /** Puts the open log in place of Ratis's own, and starts as a follower. */
  void start(RaftLog log) throws IOException {
    RatisReflection.LOG.set(getState(), supplied(log));
    RatisReflection.STORAGE.set(getState(), MemoizedCheckedSupplier.valueOf(LockstepStorage::new));
    RatisReflection.UPDATER.set(getState(), supplied(new ThreadlessUpdater(this)));
    var unused = start();
    // Otherwise one that restarts while it is being added or removed would not vote.
    RatisReflection.LIFE_CYCLE
        .get(this, LifeCycle.class)
        .compareAndTransition(LifeCycle.State.STARTING, LifeCycle.State.RUNNING);
  }

  private static <T> MemoizedSupplier<T> supplied(T value) {
    MemoizedSupplier<T> supplier = MemoizedSupplier.valueOf(() -> value);
    supplier.get();
    return supplier;
  }

  DivisionHost host() {
    return host;
  }

  ThreadlessUpdater updater() {
    return (ThreadlessUpdater) getState().getStateMachineUpdater();
  }

  /** Completes when the division is no longer a candidate, if it is one. */
  CompletableFuture<Void> electionEnded() {
    return role.electionEnded();
  }

  @Override
  ExecutorService getServerExecutor() {
    return CALLING_THREAD;
  }

  /** Ratis would gather these for every reply, and nobody reads them. */
  @Override
  public Collection<CommitInfoProto> getCommitInfos() {
    return List.of();
  }

  @Override
  public void close() {
    // Ratis closes without its lock, so an election might be won, or begin and never end.
    synchronized (this) {
      role.closeElections();
    }
    super.close();
    host.roleChanged();
  }
}
