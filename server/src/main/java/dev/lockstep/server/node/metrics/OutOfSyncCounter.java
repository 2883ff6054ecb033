package dev.lockstep.server.node.metrics;

import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.LeaderWatch;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.consensus.Replica;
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

  /** As of each leader's last sample. */
  private final Map<Replica, List<String>> inSync = new HashMap<>();

  OutOfSyncCounter(Instruments instruments) {
    losses =
        instruments.counter(
            "lockstep_sync_losses_total",
            "Times that a follower fell out of sync with a partition that this node leads.");
  }

  /** Close the task before starting another. */
  PeriodicTask follow(Cluster cluster) {
    inSync.clear();
    LeaderWatch watch = cluster.watchLed();
    var sampler =
        new PeriodicTask(
            "sync-sampler",
            SAMPLE_INTERVAL,
            () ->
                watch.visit(
                    (partition, leader) -> sample(leader, cluster.routing()), inSync::remove));
    sampler.start();
    return sampler;
  }

  /** Returns whether a follower may fall out of sync, or get back in, with no further event. */
  private boolean sample(Replica leader, Routing routing) {
    Map<String, Long> lags = leader.leadership().followerLags();
    List<String> followers = leader.leadership().followersInSync();
    for (String earlier : inSync.getOrDefault(leader, List.of())) {
      // One that was taken out of the group is no loss.
      if (!followers.contains(earlier) && leader.leadership().followerLags().containsKey(earlier)) {
        losses.inc();
      }
    }
    inSync.put(leader, followers);
    return lags.entrySet().stream()
        .anyMatch(
            lag ->
                followers.contains(lag.getKey()) ? lag.getValue() > 0 : routing.isUp(lag.getKey()));
  }
}
