package dev.lockstep.server.consensus;

import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What crosses the network when a follower is behind its leader's log. A range is 4 MiB. */
class CatchUpTest {
  private static final long MIB = 1 << 20;
  private static final long BYTES_PER_SECOND = 2 * MIB;
  private static final Duration NEVER = Duration.ofDays(1);

  private final FaultyNetwork network =
      new FaultyNetwork(
          LocalCluster.tuning(
              MIB,
              8 * MIB,
              new BackgroundConfig(NEVER, NEVER, MIB, BYTES_PER_SECOND, NEVER, NEVER)));
  private final LocalCluster cluster = network.cluster;

  @AfterEach
  void stop() throws IOException {
    network.close();
  }

  @Test
  void aFollowerFetchesOnlyWhatItLacksAtTheSetRateAndGoesOnAfterARestart() {
    KeyedTopic topic = KeyedTopic.create(cluster);
    write(topic, 8);
    cluster.awaitInSync(topic.name());
    String behind = topic.follower();
    cluster.stop(behind);
    write(topic, 12);
    // A node purges its logs as it stops.
    cluster.stopAll();
    cluster.namesExcept(behind).forEach(cluster::start);
    eventually().ignoreExceptions().until(() -> !topic.leader().isEmpty());

    network.limitDownloads(behind, 10 * MIB);
    long startNanos = System.nanoTime();
    cluster.start(behind);
    eventually().until(network::hasStalledDownload);
    // The last range has begun to come before its time was waited out.
    assertThat(Duration.ofNanos(System.nanoTime() - startNanos))
        .isGreaterThan(Duration.ofMillis(7 * MIB * 1000 / BYTES_PER_SECOND));
    cluster.stop(behind);
    network.repair();
    assertThat(network.takeDownloadedBytes(behind)).isGreaterThan(10 * MIB);

    cluster.startAll().awaitInSync(topic.name());

    // Of five ranges it had two all along, and fetched two before the restart.
    assertThat(network.takeDownloadedBytes(behind)).isBetween(4 * MIB, 6 * MIB);
    assertThat(topic.records(behind)).hasSize(80).isEqualTo(topic.records(""));
  }

  @Test
  void aFollowerCatchesUpWhileWritesOutrunTheSetRate() {
    KeyedTopic topic = KeyedTopic.create(cluster);
    String behind = topic.follower();
    cluster.stop(behind);
    write(topic, 12);
    // The backlog takes 2 s, in which the writes below move the leader's log past it.
    topic.trim(28);
    cluster.stopAll();
    cluster.namesExcept(behind).forEach(cluster::start);
    eventually().ignoreExceptions().until(() -> !topic.leader().isEmpty());

    cluster.start(behind);
    eventually()
        .ignoreExceptions()
        .until(
            () -> {
              topic.put("more", "x".repeat(256 << 10));
              return topic.status().getReplicasList().stream().allMatch(ReplicaStatus::getInSync);
            });

    topic.awaitOnEveryReplica(topic.lines(""));
  }

  private static void write(KeyedTopic topic, int mebibytes) {
    for (int i = 0; i < 4 * mebibytes; i++) {
      topic.put("k" + i, "x".repeat(256 << 10));
    }
  }
}
