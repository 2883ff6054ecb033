package dev.lockstep.server.replica.maintenance;

import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.LeaderWatch;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.consensus.clock.ClockReading;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.function.Supplier;

/**
 * Runs the {@link LeaderTasks} of each partition that this node leads, when it has changed or has
 * something due.
 */
public final class LeaderTaskScheduler implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofMillis(500);

  /** Each has one step in flight, so this bounds what compaction takes from the writers. */
  private static final int COMPACTION_THREADS = 2;

  /** Wall clocks that gain or lose more than this on the monotonic clock have been set. */
  private static final Duration CLOCK_STEP = Duration.ofSeconds(1);

  private final LeaderWatch watch;
  private final Supplier<ClockReading> clocks;
  private final DigestSchedule digests;
  private final LeaderTasks.Shared shared;
  private final ExecutorService compactionPool = Threads.pool("compaction", COMPACTION_THREADS);
  private final Map<Replica, LeaderTasks> tasks = new HashMap<>();
  private final KeyIndexer indexer;
  private final PeriodicTask loop =
      new PeriodicTask("leader-task-scheduler", INTERVAL, this::review);

  /** By the monotonic clock, when each partition needs a review although nothing has changed. */
  private final Map<Replica, Long> dueMs = new HashMap<>();

  private long firstDueMs = Long.MAX_VALUE;
  private ClockReading reviewedClocks;

  public LeaderTaskScheduler(
      Cluster cluster,
      Replicas replicas,
      ReplicaVerifier verifier,
      BackgroundConfig background,
      Supplier<ClockReading> clocks) {
    this.clocks = clocks;
    reviewedClocks = clocks.get();
    watch = cluster.watchLed();
    digests =
        new DigestSchedule(verifier, cluster.routing(), background.digestInterval(), watch::add);
    shared =
        new LeaderTasks.Shared(
            verifier, replicas.health(), cluster.compactionStalls(), compactionPool);
    indexer = new KeyIndexer(replicas, verifier.pacer());
    loop.start();
  }

  private void review() {
    ClockReading now = clocks.get();
    if (haveClocksMoved(now)) {
      reviewedClocks = now;
      watch.addAll();
    }
    addDue(now.steadyMs());
    watch.visit(this::review, this::forget);
    digests.startDue();
  }

  /** Each group's time must then be recorded, and may itself have moved. */
  private boolean haveClocksMoved(ClockReading now) {
    ClockReading before = reviewedClocks;
    long passedMs = now.steadyMs() - before.steadyMs();
    return now.basis() != before.basis()
        || Math.abs(now.earliestMs() - before.earliestMs() - passedMs) > CLOCK_STEP.toMillis();
  }

  private void addDue(long steadyMs) {
    if (steadyMs < firstDueMs) {
      return;
    }
    firstDueMs = Long.MAX_VALUE;
    dueMs.forEach(
        (replica, due) -> {
          if (due <= steadyMs) {
            watch.add(replica);
          } else {
            firstDueMs = Math.min(firstDueMs, due);
          }
        });
  }

  /** Returns whether the next pass must review it again. */
  private boolean review(Partition partition, Replica leader) {
    if (shared.health().of(leader.group()).isPresent()) {
      // A damaged leader deletes nothing: it may have the only copy of something.
      digests.forget(leader);
      return true;
    }
    long waitMs =
        tasks.computeIfAbsent(leader, led -> new LeaderTasks(led, shared)).review(partition);
    digests.review(leader, partition.members());
    if (waitMs == 0) {
      dueMs.remove(leader);
    } else {
      long due = System.nanoTime() / 1_000_000 + waitMs;
      dueMs.put(leader, due);
      firstDueMs = Math.min(firstDueMs, due);
    }
    return waitMs == 0;
  }

  private void forget(Replica replica) {
    digests.forget(replica);
    dueMs.remove(replica);
    if (tasks.remove(replica) != null) {
      shared.stalls().clear(replica.group());
    }
  }

  @Override
  public void close() {
    loop.close();
    indexer.close();
    compactionPool.shutdown();
  }
}
