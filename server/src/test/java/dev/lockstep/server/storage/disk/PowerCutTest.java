package dev.lockstep.server.storage.disk;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.readAll;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.io.Closer;
import com.google.common.io.MoreFiles;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.KafkaConfig;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.SecurityConfig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Three processes under load, each on its own file system, all lose their power at once. */
@Tag("root")
class PowerCutTest {
  private static final String TOPIC = "ledger";
  private static final int PARTITIONS = 3;
  private static final int IN_FLIGHT = 16;
  private static final int MAX_RECORDS = 10_000;

  private final List<LoopImage> images = new ArrayList<>();
  private final List<Process> processes = new ArrayList<>();
  private final Map<Acknowledgement, String> acknowledged = new ConcurrentHashMap<>();

  @TempDir Path scratch;
  private LocalCluster cluster;

  @BeforeEach
  void needsLoopMounts() {
    Optional<String> missing = LoopImage.missingPrerequisite(scratch);
    assumeTrue(
        missing.isEmpty(),
        () -> "Needs root, loop devices, e2fsprogs and xfsprogs: " + missing.get());
  }

  @AfterEach
  void cleanUp() throws IOException {
    killNodes();
    try (var closer = Closer.create()) {
      images.forEach(image -> closer.register(image::close));
      if (cluster != null) {
        closer.register(cluster::close);
      }
    }
    for (Path log : MoreFiles.listFiles(scratch)) {
      if (log.toString().endsWith(".log")) {
        System.out.println(Files.readString(log));
      }
    }
  }

  @Test
  void nothingAcknowledgedIsLost() throws IOException {
    // Small enough that the cut falls among snapshots, rolls and reclaiming.
    assertThat(lostInAPowerCut(/* syncs= */ true, 1 << 20)).isEmpty();
  }

  @Test
  void withoutTheFsyncTheSameCutLosesRecords() throws IOException {
    // No snapshot, since RocksDB's own fsync would have ext4 save the journal's blocks too.
    assertThat(lostInAPowerCut(/* syncs= */ false, 256 << 20)).isNotEmpty();
  }

  private Set<Acknowledgement> lostInAPowerCut(boolean syncs, long snapshotInterval)
      throws IOException {
    cluster =
        new LocalCluster(
            3, LocalCluster.tuning(snapshotInterval, snapshotInterval), name -> Platform.REAL);
    for (String name : cluster.names()) {
      var image = new LoopImage(scratch, name);
      images.add(image);
      image.mount();
      NodeConfig config = cluster.config(name);
      cluster.configure(
          new NodeConfig(
              name,
              image.mountPoint().resolve("data"),
              config.listen(),
              config.peerListen(),
              config.http(),
              config.advertise(),
              config.peerAdvertise(),
              config.seeds(),
              config.tuning(),
              /* rack= */ "",
              SecurityConfig.LOOPBACK_ONLY,
              KafkaConfig.OFF,
              config.monitoring(),
              config.httpHosts()));
      processes.add(NodeMain.start(cluster.config(name), scratch));
    }
    try (Lockstep client =
        Lockstep.builder().servers(cluster.servers()).timeout(PATIENCE).build()) {
      client.admin().createTopic(NewTopic.named(TOPIC).withPartitions(PARTITIONS).withReplicas(3));
      if (!syncs) {
        NodeMain.stopSyncing(scratch);
      }
      Producer producer = client.producer().build();
      try {
        IntStream.range(0, IN_FLIGHT).forEach(number -> sendFrom(number, producer));
        await()
            .atMost(PATIENCE)
            .pollInterval(Duration.ofMillis(10))
            .until(() -> acknowledged.size() >= 2000);
        cutPower();
      } finally {
        producer.close(Duration.ZERO);
      }
    }

    // In this process now, and with the real disk.
    for (LoopImage image : images) {
      image.close();
      image.mount();
    }
    cluster.startAll().awaitInSync(TOPIC);
    return lost();
  }

  /** Each acknowledgement sends the next record. Some are copied into rows, some referred to. */
  private void sendFrom(int number, Producer producer) {
    String value = number + "x".repeat(number % 7 == 0 ? 20_000 : 100);
    var unused =
        producer
            .send(
                ProducerRecord.of(TOPIC, null, value.getBytes(UTF_8))
                    .withPartition(number % PARTITIONS))
            .thenAccept(acknowledgement -> acknowledged.put(acknowledgement, value))
            .thenRunAsync(
                () -> {
                  if (number + IN_FLIGHT < MAX_RECORDS) {
                    sendFrom(number + IN_FLIGHT, producer);
                  }
                });
  }

  private void cutPower() throws IOException {
    Programs.run(
        Stream.concat(
                Stream.of("sh", "-c", "kill -STOP \"$@\"", "sh"),
                processes.stream().map(Process::pid))
            .toArray());
    for (LoopImage image : images) {
      image.cutPower();
    }
    killNodes();
  }

  private void killNodes() {
    processes.forEach(process -> process.destroyForcibly().onExit().join());
  }

  private Set<Acknowledgement> lost() {
    var lost = new HashSet<Acknowledgement>();
    for (String node : cluster.names()) {
      var stored = new HashMap<Acknowledgement, String>();
      for (int partition = 0; partition < PARTITIONS; partition++) {
        for (Record record : readAll(cluster.log(node), TOPIC, partition, node)) {
          stored.put(
              new Acknowledgement(partition, record.getOffset()), record.getValue().toStringUtf8());
        }
      }
      acknowledged.forEach(
          (place, value) -> {
            if (!value.equals(stored.get(place))) {
              lost.add(place);
            }
          });
    }
    System.out.printf(
        "%d of %d acknowledged records were lost%n", lost.size(), acknowledged.size());
    return lost;
  }
}
