package dev.lockstep.server.replica.repair;

import static dev.lockstep.api.v1.Finding.FINDING_DAMAGED;
import static dev.lockstep.api.v1.Finding.FINDING_SOUND;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.LocalCluster.NEVER;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.Finding;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.storage.disk.Disk;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What happens to the disk of a node that has the same bytes in its caches. */
class RunningDiskTest {
  private static final String VICTIM = "n3";
  private static final String LARGE = "x".repeat(100_000);

  private static LocalCluster cluster;
  private static volatile boolean full;

  private final String needle = UUID.randomUUID().toString();
  private final Tampering tampering = new Tampering(cluster.config(VICTIM));

  @BeforeAll
  static void start() {
    Disk filling =
        new Disk() {
          @Override
          public long usableBytes(Path directory) {
            return full ? 1 << 20 : Long.MAX_VALUE;
          }
        };
    var victim = new Platform(filling, Platform.REAL.network(), Platform.REAL.clock());
    var idle = new BackgroundConfig(NEVER, NEVER, 64 << 20, 64 << 20, 8 << 20, NEVER, NEVER);
    cluster =
        new LocalCluster(
                3,
                LocalCluster.tuning(1 << 20, 1 << 20, idle),
                node -> node.equals(VICTIM) ? victim : Platform.REAL)
            .startAll();
  }

  @AfterAll
  static void stop() throws IOException {
    cluster.close();
  }

  @Test
  void verifyFindsAChangedByteOfARecentLargeBatchAndTheRepairReplacesIt() throws IOException {
    KeyedTopic topic = topicWith(needle + LARGE);

    tampering.flip(needle, ".segment");

    assertThat(topic.verify().get(VICTIM).getFinding()).isEqualTo(FINDING_DAMAGED);
    awaitRepaired(topic);
  }

  @Test
  void verifyFindsAChangedByteOfABatchThatOnlyTheRaftLogHasOnDisk() throws IOException {
    KeyedTopic topic = topicWith(needle);

    tampering.flip(needle, ".segment");

    // A snapshot in between makes the entry needless.
    if (!tampering.holds(needle, ".sst")) {
      assertThat(topic.verify().get(VICTIM).getFinding()).isEqualTo(FINDING_DAMAGED);
    }
    awaitHealthy(topic);
  }

  @Test
  void verifyFindsAChangedByteOfATableThatIsCached() throws IOException {
    KeyedTopic topic = topicWith(needle);
    cluster.stop(VICTIM);
    cluster.startAll();
    assertThat(topic.records(VICTIM)).hasSize(1);

    String state = databaseId();
    tampering.flip(needle, ".sst");

    eventually()
        .ignoreExceptions()
        .until(() -> topic.verify() != null && !state.equals(databaseId()));
    awaitRefilled(topic);
  }

  @Test
  void aRoundRestsOnNothingThatOnlyMemoryHas() throws IOException {
    KeyedTopic topic = topicWith(needle + LARGE, "cleanup.policy", "compact");
    topic.put("k", "newer");

    tampering.flip(needle, ".segment");
    topic.compact();

    assertThat(topic.status().getReplicasList())
        .filteredOn(ReplicaStatus::hasLastRepair)
        .extracting(ReplicaStatus::getNode)
        .containsExactly(VICTIM);
  }

  @Test
  void tablesThatVanishAreRebuiltFromTheOthers() throws IOException {
    KeyedTopic topic = topicWith(needle);
    cluster.stop(VICTIM);
    cluster.startAll();
    String state = databaseId();

    // A compaction may copy the tables while they are still open, and then nothing is missing.
    eventually().until(() -> deleteTablesAndVerify(topic) != FINDING_SOUND);

    awaitReopened(state);
    awaitRefilled(topic);
  }

  @Test
  void aNodeThatStartsWithoutItsManifestIsRefilled() throws IOException {
    KeyedTopic topic = topicWith(needle);
    cluster.stop(VICTIM);
    Path state = state();
    Files.delete(state.resolve(Files.readString(state.resolve("CURRENT")).strip()));

    cluster.startAll();

    awaitRefilled(topic);
  }

  @Test
  void aCatchUpPausesAtTheReserveAndGoesOnOnceThereIsRoom() {
    KeyedTopic topic = topicWith(needle);
    cluster.stop(VICTIM);
    eventually().ignoreExceptions().until(() -> topic.put("k", "v") > 0);
    Stream.generate(() -> LARGE).limit(25).forEach(value -> topic.put("k", value));
    // A node purges its logs as it stops.
    cluster.stopAll();
    full = true;
    try {
      cluster.startAll();
      eventually()
          .ignoreExceptions()
          .during(Duration.ofSeconds(1))
          .until(() -> obstacles(topic).toString().contains("full up to its reserve"));
      assertThat(topic.records(VICTIM)).hasSize(1);
    } finally {
      full = false;
    }

    cluster.awaitInSync(topic.name());
    assertThat(topic.records(VICTIM)).isEqualTo(topic.records(""));
    eventually().until(() -> String.join("", obstacles(topic)).isEmpty());
  }

  private static Finding deleteTablesAndVerify(KeyedTopic topic) throws IOException {
    for (File table : state().toFile().listFiles((in, name) -> name.endsWith(".sst"))) {
      Files.deleteIfExists(table.toPath());
    }
    return topic.verify().get(VICTIM).getFinding();
  }

  /** The node exchanges its state a moment after it has found the damage. */
  private static void awaitReopened(String oldState) {
    eventually().ignoreExceptions().until(() -> !oldState.equals(databaseId()));
  }

  /** RocksDB gives each new database a random one. */
  private static String databaseId() throws IOException {
    return Files.readString(state().resolve("IDENTITY"));
  }

  private static Path state() {
    return cluster.config(VICTIM).dataDirectory().resolve("state");
  }

  private static List<String> obstacles(KeyedTopic topic) {
    return topic.status().getReplicasList().stream().map(ReplicaStatus::getRepairBlocked).toList();
  }

  private static KeyedTopic topicWith(String value, String... settings) {
    KeyedTopic topic = KeyedTopic.create(cluster, settings);
    topic.moveLeaderTo("n1");
    eventually().ignoreExceptions().until(() -> topic.put("k", value) == 0);
    eventually().until(() -> topic.records(VICTIM).size() == 1);
    return topic;
  }

  private void awaitRefilled(KeyedTopic topic) {
    awaitHealthy(topic);
    topic.awaitOnEveryReplica(List.of("0 k=" + needle));
    cluster.awaitInSync(topic.name());
  }

  private static void awaitRepaired(KeyedTopic topic) {
    eventually().ignoreExceptions().until(() -> topic.verify().get(VICTIM).hasLastRepair());
    awaitHealthy(topic);
    assertThat(topic.records(VICTIM)).isEqualTo(topic.records(""));
  }

  private static void awaitHealthy(KeyedTopic topic) {
    eventually()
        .ignoreExceptions()
        .until(() -> topic.verify().get(VICTIM).getFinding() == FINDING_SOUND);
  }
}
