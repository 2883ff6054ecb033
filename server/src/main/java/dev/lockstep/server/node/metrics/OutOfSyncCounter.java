package dev.lockstep.server.node.metrics;

import dev.lockstep.server.consensus.Leadership;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.metrics.Instruments;
import io.prometheus.metrics.core.datapoints.CounterDataPoint;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Counts followers that fall out of sync, as Kafka counts shrinks of its ISR. Being in sync decides
 * nothing here, so no event marks its end: it is sampled, far more often than a node is scraped.
 */
final class OutOfSyncCounter {
  static final Duration SAMPLE_INTERVAL = Duration.ofSeconds(1);

  private final CounterDataPoint losses;

  /** By group, as of the last sample. */
  private Map<Long, List<String>> inSync = Map.of();

  OutOfSyncCounter(Instruments instruments) {
    losses =
        instruments.counter(
            "lockstep_sync_losses_total",
            "Times that a follower fell out of sync with a partition that this node leads.");
  }

  /** Close the task before starting another. */
  PeriodicTask follow(Replicas replicas) {
    inSync = Map.of();
    var sampler = new PeriodicTask("sync-sampler", SAMPLE_INTERVAL, () -> sample(replicas));
    sampler.start();
    return sampler;
  }

  private void sample(Replicas replicas) {
    var sample = new HashMap<Long, List<String>>();
    for (Replica replica : replicas.all()) {
      Leadership leadership = replica.leadership();
      if (leadership.isReady() && replica.partitionLog().isPresent()) {
        List<String> followers = leadership.followersInSync();
        sample.put(replica.group(), followers);
        for (String earlier : inSync.getOrDefault(replica.group(), List.of())) {
          // One that was taken out of the group is no loss.
          if (!followers.contains(earlier) && leadership.followerLags().containsKey(earlier)) {
            losses.inc();
          }
        }
      }
    }
    inSync = sample;
  }
}
