package dev.lockstep.server.consensus.ratis;

import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.statemachine.metadata.GroupIds;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;

/**
 * Drives the timers of all replicas from one thread. A replica is reviewed when something happens
 * to it and for as long as it has something pending, so an idle one costs nothing.
 */
final class ReviewScheduler implements AutoCloseable {
  static final Duration TICK = Duration.ofMillis(50);

  /** A node's death sets off thousands, and each must get its answers in time. */
  static final int MAX_ELECTIONS = 64;

  /** The sweep sends idle leaders' heartbeats. It takes longer, and costs no more, with more. */
  private static final int SWEPT_PER_TICK = 5;

  /** Only a safety net: failures are noticed for each node, so an idle group need say little. */
  private static final int FAILURE_TIMEOUTS_PER_SWEEP = 10;

  private final Collection<RatisReplica> all;
  private final long sweepNanos;
  private final BooleanSupplier nodeChanged;
  private final Runnable afterPass;
  private final PeriodicTask loop = new PeriodicTask("raft-review", TICK, this::pass);
  private final Semaphore elections = new Semaphore(MAX_ELECTIONS);
  private final Requests now = new Requests();
  private final Requests atNextTick = new Requests();

  // The rest is confined to the thread.
  private final Map<RatisReplica, Long> dueNanos = new HashMap<>();
  private final Set<RatisReplica> awaitingElection = new LinkedHashSet<>();
  private Iterator<RatisReplica> sweep = Collections.emptyIterator();
  private long sweepBeganNanos = System.nanoTime();
  private long lastTickNanos = System.nanoTime();

  /**
   * @param nodeChanged whether something that concerns every replica has changed since last asked
   */
  ReviewScheduler(
      Collection<RatisReplica> all,
      Duration failureTimeout,
      BooleanSupplier nodeChanged,
      Runnable afterPass) {
    sweepNanos = FAILURE_TIMEOUTS_PER_SWEEP * failureTimeout.toNanos();
    this.all = all;
    this.nodeChanged = nodeChanged;
    this.afterPass = afterPass;
  }

  void start() {
    loop.start();
  }

  /** The least time between two sweeps. */
  long sweepNanos() {
    return sweepNanos;
  }

  int replicaCount() {
    return all.size();
  }

  void wake() {
    loop.wake();
  }

  void reviewNow(RatisReplica replica) {
    now.add(replica);
    loop.wake();
  }

  void reviewSoon(RatisReplica replica) {
    atNextTick.add(replica);
  }

  private void pass() {
    long time = System.nanoTime();
    Set<RatisReplica> due = now.take();
    if (nodeChanged.getAsBoolean()) {
      due.addAll(all);
    }
    if (time - lastTickNanos >= TICK.toNanos()) {
      lastTickNanos = time;
      due.addAll(atNextTick.take());
      dueNanos.forEach(
          (replica, nanos) -> {
            if (time - nanos >= 0) {
              due.add(replica);
            }
          });
      sweep(due, time);
    }
    due.forEach(this::review);
    startElections();
    afterPass.run();
  }

  private void sweep(Set<RatisReplica> due, long time) {
    if (!sweep.hasNext() && time - sweepBeganNanos > sweepNanos) {
      sweep = all.iterator();
      sweepBeganNanos = time;
    }
    for (int i = 0; i < SWEPT_PER_TICK && sweep.hasNext(); i++) {
      due.add(sweep.next());
    }
  }

  private void review(RatisReplica replica) {
    long time = System.nanoTime();
    dueNanos.remove(replica);
    try {
      NextReview next = replica.review(time);
      if (next.equals(NextReview.ELECTION) && replica.group() == GroupIds.METADATA) {
        // Producer ids and every change of the cluster wait for this one.
        Futures.onDone(replica.campaignIfDue(), (ended, failure) -> reviewNow(replica));
      } else if (next.equals(NextReview.ELECTION)) {
        awaitingElection.add(replica);
      } else if (!next.equals(NextReview.IDLE)) {
        dueNanos.put(replica, time + next.delayNanos());
      }
    } catch (RuntimeException e) {
      // The others in this pass must not lose their review.
      replica.fail(e);
    }
  }

  private void startElections() {
    Iterator<RatisReplica> waiting = awaitingElection.iterator();
    while (waiting.hasNext() && elections.tryAcquire()) {
      RatisReplica replica = waiting.next();
      waiting.remove();
      Futures.onDone(
          Futures.attempt(replica::campaignIfDue),
          (ended, failure) -> {
            elections.release();
            reviewNow(replica);
          });
    }
  }

  @Override
  public void close() {
    loop.close();
  }

  private static final class Requests {
    private Set<RatisReplica> replicas = new LinkedHashSet<>();

    synchronized void add(RatisReplica replica) {
      replicas.add(replica);
    }

    synchronized Set<RatisReplica> take() {
      Set<RatisReplica> taken = replicas;
      replicas = new LinkedHashSet<>();
      return taken;
    }
  }
}
