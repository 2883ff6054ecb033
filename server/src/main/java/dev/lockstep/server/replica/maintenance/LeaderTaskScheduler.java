package dev.lockstep.server.replica.maintenance;

import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;

/** Runs the {@link LeaderTasks} of each partition that this node leads. */
public final class LeaderTaskScheduler implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofMillis(500);

  /** Each has one step in flight, so this bounds what compaction takes from the writers. */
  private static final int COMPACTION_THREADS = 2;

  private static final int MAX_COMPARISONS_AT_ONCE = 64;

  private final Cluster cluster;
  private final LeaderTasks.Shared shared;
  private final ExecutorService compactionPool = Threads.pool("compaction", COMPACTION_THREADS);
  private final Map<Replica, LeaderTasks> tasks = new HashMap<>();
  private final KeyIndexer indexer;
  private final PeriodicTask loop =
      new PeriodicTask("leader-task-scheduler", INTERVAL, this::review);

  public LeaderTaskScheduler(
      Cluster cluster, Replicas replicas, ReplicaVerifier verifier, BackgroundConfig background) {
    this.cluster = cluster;
    shared =
        new LeaderTasks.Shared(
            verifier,
            replicas.health(),
            cluster.compactionStalls(),
            compactionPool,
            new Semaphore(MAX_COMPARISONS_AT_ONCE),
            background.digestInterval());
    indexer = new KeyIndexer(replicas);
    loop.start();
  }

  private void review() {
    tasks.values().removeIf(LeaderTasks::closeIfDeposed);
    cluster.forEachLed(
        (partition, replica) -> {
          // A damaged leader deletes nothing: it may have the only copy of something.
          if (shared.health().of(replica.group()).isEmpty()) {
            tasks.computeIfAbsent(replica, led -> new LeaderTasks(led, shared)).review(partition);
          }
        });
  }

  @Override
  public void close() {
    loop.close();
    indexer.close();
    compactionPool.shutdown();
  }
}
