package dev.lockstep.server.replica.maintenance;

import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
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

/**
 * Gives each partition that this node leads a {@link LeaderTasks}, and has them all look in turn.
 */
public final class LeaderTaskScheduler implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofMillis(500);

  /** Each has one step in flight, so this bounds what compaction takes from the writers. */
  private static final int ROUND_THREADS = 2;

  private static final int MAX_COMPARISONS_AT_ONCE = 64;

  private final Cluster cluster;
  private final Replicas replicas;
  private final LeaderTasks.Tools tools;
  private final ExecutorService roundPool = Threads.pool("compaction", ROUND_THREADS);
  private final Map<Replica, LeaderTasks> tasksByGroup = new HashMap<>();
  private final KeyIndexer indexer;
  private final PeriodicTask loop = new PeriodicTask("upkeep", INTERVAL, this::review);

  public LeaderTaskScheduler(
      Cluster cluster, Replicas replicas, ReplicaVerifier verifier, BackgroundConfig background) {
    this.cluster = cluster;
    this.replicas = replicas;
    tools =
        new LeaderTasks.Tools(
            verifier,
            replicas.health(),
            cluster.compactionNotes(),
            roundPool,
            new Semaphore(MAX_COMPARISONS_AT_ONCE),
            background.digestInterval());
    indexer = new KeyIndexer(replicas);
    loop.start();
  }

  private void review() {
    tasksByGroup.values().removeIf(LeaderTasks::retiresIfDeposed);
    for (TopicRecord topic : cluster.metadataCache().current().topics().values()) {
      for (int number = 0; number < topic.getPartitionsCount(); number++) {
        var partition = new Partition(topic, number);
        replicas
            .get(partition.id())
            .filter(replica -> replica.leadership().isReady() && !replica.isClosed())
            // A damaged leader deletes nothing: it may hold the only copy of something.
            .filter(replica -> replicas.health().of(replica.group()).isEmpty())
            .map(replica -> tasksByGroup.computeIfAbsent(replica, r -> new LeaderTasks(r, tools)))
            .ifPresent(tasks -> tasks.review(partition));
      }
    }
  }

  @Override
  public void close() {
    loop.close();
    indexer.close();
    roundPool.shutdown();
  }
}
