package dev.lockstep.server.upkeep;

import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.config.Pace;
import dev.lockstep.server.flow.Loop;
import dev.lockstep.server.flow.Threads;
import dev.lockstep.server.inspect.Witnesses;
import dev.lockstep.server.raft.Replica;
import dev.lockstep.server.raft.Replicas;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;

/** Gives each partition that this node leads a {@link Steward}, and has them all look in turn. */
public final class Upkeep implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofMillis(500);

  /** Each has one step in flight, so this bounds what compaction takes from the writers. */
  private static final int ROUND_THREADS = 2;

  private static final int MAX_COMPARISONS_AT_ONCE = 64;

  private final Cluster cluster;
  private final Replicas replicas;
  private final Steward.Tools tools;
  private final ExecutorService roundPool = Threads.pool("compaction", ROUND_THREADS);
  private final Map<Replica, Steward> stewards = new HashMap<>();
  private final Indexer indexer;
  private final Loop loop = new Loop("upkeep", INTERVAL, this::review);

  public Upkeep(Cluster cluster, Replicas replicas, Witnesses witnesses, Pace pace) {
    this.cluster = cluster;
    this.replicas = replicas;
    tools =
        new Steward.Tools(
            witnesses,
            replicas.health(),
            cluster.roundNotes(),
            roundPool,
            new Semaphore(MAX_COMPARISONS_AT_ONCE),
            pace.digestInterval());
    indexer = new Indexer(replicas);
    loop.start();
  }

  private void review() {
    stewards.values().removeIf(Steward::retiresIfDeposed);
    for (TopicRecord topic : cluster.catalog().current().topics().values()) {
      for (int number = 0; number < topic.getPartitionsCount(); number++) {
        var partition = new Partition(topic, number);
        replicas
            .get(partition.id())
            .filter(replica -> replica.leadership().isReady() && !replica.isClosed())
            // A damaged leader deletes nothing: it may hold the only copy of something.
            .filter(replica -> replicas.health().of(replica.group()).isEmpty())
            .map(replica -> stewards.computeIfAbsent(replica, r -> new Steward(r, tools)))
            .ifPresent(steward -> steward.review(partition));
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
