package dev.lockstep.server.consensus;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.LocalCluster.NEVER;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.Record;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.runtime.config.Tuning;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What crosses the network when a follower is behind its leader's log. A range is 4 MiB. */
class CatchUpTest {
  private static final long MIB = 1 << 20;
  private static final long BYTES_PER_SECOND = 2 * MIB;
  private static final int RECORD_BYTES = 256 << 10;

  private final FaultyNetwork network = new FaultyNetwork(tuning(8 * MIB, BYTES_PER_SECOND));
  private final LocalCluster cluster = network.cluster;

  private static Tuning tuning(long raftLogRetentionBytes, long bytesPerSecond) {
    return LocalCluster.tuning(
        MIB,
        raftLogRetentionBytes,
        new BackgroundConfig(NEVER, NEVER, MIB, bytesPerSecond, 8 * MIB, NEVER, NEVER));
  }

  @AfterEach
  void stop() throws IOException {
    network.close();
  }

  @Test
  void aFollowerFetchesOnlyWhatItLacksAtTheSetRateAndGoesOnAfterARestart() {
    KeyedTopic topic = KeyedTopic.create(cluster);
    String behind = topic.follower();
    String other = cluster.namesExcept(behind).get(0);
    write(topic, other, 32);
    cluster.awaitInSync(topic.name());
    cluster.stop(behind);
    write(topic, other, 48);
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

  /** The rate is a record a second, at which the writes would take longer than any test waits. */
  @Test
  void aFollowerCatchesUpWhileWritesOutrunTheSetRate() {
    KeyedTopic topic = KeyedTopic.create(cluster);
    String behind = topic.follower();
    String other = cluster.namesExcept(behind).get(0);
    cluster.stop(behind);
    write(topic, other, 50);
    // Two records in each of two ranges, which keep the transfer going for 4 s on any machine.
    topic.trim(46);
    cluster.stopAll();
    // The log is purged by now. However slow the follower is, it will not fall behind it again.
    cluster.names().forEach(name -> cluster.tune(name, tuning(1024 * MIB, RECORD_BYTES)));
    cluster.namesExcept(behind).forEach(cluster::start);
    eventually().ignoreExceptions().until(() -> !topic.leader().isEmpty());
    var unused = network.takeDownloadedBytes(behind);
    var downloaded = new AtomicLong();
    cluster.start(behind);
    eventually()
        .until(() -> downloaded.addAndGet(network.takeDownloadedBytes(behind)) > RECORD_BYTES);

    write(topic, other, 96);

    cluster.awaitInSync(topic.name());
    assertThat(topic.records(behind)).hasSize(100).isEqualTo(topic.records(""));
  }

  /** Sixteen records fill a range. */
  private void write(KeyedTopic topic, String through, int records) {
    for (int i = 0; i < records; i++) {
      Record record = KeyedTopic.keyed("k" + i, "x".repeat(RECORD_BYTES));
      cluster.log(through).produce(topic.batch(record).build());
    }
  }
}
