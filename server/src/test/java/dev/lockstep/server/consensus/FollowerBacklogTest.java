package dev.lockstep.server.consensus;

import static dev.lockstep.server.HttpCalls.scrape;
import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.transport.Network;
import java.io.IOException;
import java.time.InstantSource;
import java.util.List;
import java.util.function.DoubleSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * A leader with more memory can send a follower more than that may keep waiting for its journal.
 */
class FollowerBacklogTest {
  private static final int MIB = 1 << 20;
  private static final int FOLLOWER_BUDGET = 16 * MIB;

  /** With it, a leader has the most in flight to a peer: 32 MiB. */
  private static final int LEADER_BUDGET = 128 * MIB;

  /** Each has at most 8 MiB in flight. */
  private static final int TOPICS = 4;

  private static final int RECORDS = 9;

  private final HeldDisk disk = new HeldDisk();
  private final Platform follower = new Platform(disk, Network.REAL, InstantSource.system());

  @Test
  void aFollowerRefusesEntriesBeyondItsBudgetAndGetsThemLater() throws IOException {
    try (var cluster =
        new LocalCluster(
            3, withBudget(LEADER_BUDGET), name -> name.equals("n3") ? follower : Platform.REAL)) {
      cluster.tune("n3", withBudget(FOLLOWER_BUDGET));
      cluster.startAll();
      List<KeyedTopic> topics =
          Stream.generate(() -> KeyedTopic.create(cluster)).limit(TOPICS).toList();
      topics.forEach(topic -> topic.moveLeaderTo("n1"));
      String value = "x".repeat(MIB);
      DoubleSupplier backlog = () -> scrape(cluster, "n3").get("lockstep_journal_backlog_bytes");

      disk.hold();
      try {
        for (int record = 0; record < RECORDS; record++) {
          topics.forEach(topic -> topic.put("key", value));
        }
        eventually().until(() -> backlog.getAsDouble() > FOLLOWER_BUDGET);
        // The calls that cross the bound are taken whole.
        assertThat(backlog.getAsDouble()).isLessThan(FOLLOWER_BUDGET + 12.0 * MIB);
      } finally {
        disk.release();
      }

      for (KeyedTopic topic : topics) {
        cluster.awaitInSync(topic.name());
        assertThat(topic.records("n3")).hasSize(RECORDS);
      }
    }
  }

  private static Tuning withBudget(long bytes) {
    Tuning usual = LocalCluster.tuning(256 * MIB, 1024 * MIB);
    return new Tuning(
        usual.failureTimeout(),
        usual.requestTimeout(),
        usual.producerExpiry(),
        bytes,
        usual.storageMemoryBytes(),
        usual.snapshotIntervalBytes(),
        usual.raftLogRetentionBytes(),
        usual.auditBytes(),
        usual.background());
  }
}
