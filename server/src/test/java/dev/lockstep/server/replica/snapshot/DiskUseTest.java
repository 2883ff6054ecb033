package dev.lockstep.server.replica.snapshot;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.readAll;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.api.v1.Record;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.storage.journal.Journals;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class DiskUseTest {
  private static final Tuning SMALL = LocalCluster.tuning(512 << 10, 1 << 20);

  /** The constant of docs/storage.md, for a node at rest. */
  private static final long SLACK_BYTES =
      SMALL.raftLogRetentionBytes()
          + SMALL.snapshotIntervalBytes()
          + 2 * Snapshotter.segmentBytes(SMALL)
          + (1 << 20);

  private final Random random = Journals.seededRandom();
  private final Map<String, List<ByteString>> live = new TreeMap<>();
  private LocalCluster cluster;

  @AfterEach
  void close() throws IOException {
    cluster.close();
  }

  @Test
  void diskUseFollowsTheLiveDataWhateverTheMixOfTopics() {
    cluster = new LocalCluster(1, SMALL, name -> Platform.REAL).startAll();
    List.of("quiet", "tiny", "archive", "busy").forEach(topic -> create(topic, 1));
    produce("quiet", 20_000);
    for (int generation = 0; generation < 3; generation++) {
      String shortLived = "short-lived-" + generation;
      create(shortLived, 1);
      for (int i = 0; i < 50; i++) {
        produce("tiny", 100);
        produce("archive", 17_000);
        produce(shortLived, 100_000);
      }
      for (int i = 0; i < 30; i++) {
        produce("busy", i < 20 ? 110_000 : 10_000);
      }
      delete(shortLived);
      awaitWithinBound("n1");
    }
    assertAllReadsBack("n1");

    // One has its batches in segments, and the other by now in rows.
    delete("busy");
    delete("archive");
    awaitWithinBound("n1");
    await()
        .atMost(PATIENCE)
        .until(() -> bytesIn(directoryOf("n1").resolve("state")), bytes -> bytes < 1 << 20);
    cluster.stopAll();
    cluster.startAll();
    assertAllReadsBack("n1");
  }

  @Test
  void aQuietGroupsEntryThatAFollowerLacksPinsNoSegments() {
    cluster = new LocalCluster(3, SMALL, name -> Platform.REAL).startAll();
    create("quiet", 3);
    create("busy", 3);
    cluster.stop("n3");
    await()
        .atMost(PATIENCE)
        .until(
            () ->
                live.keySet().stream()
                    .noneMatch(topic -> cluster.awaitLeader(topic, 0).equals("n3")));
    produce("quiet", 20_000);
    for (int i = 0; i < 60; i++) {
      produce("busy", 100_000);
    }
    delete("busy");
    awaitWithinBound("n1");
    awaitWithinBound("n2");

    cluster.startAll().awaitInSync("quiet");
    cluster.names().forEach(this::assertAllReadsBack);
  }

  private void create(String topic, int replicas) {
    cluster.createTopic(topic, 1, replicas);
    live.put(topic, new ArrayList<>());
  }

  private void delete(String topic) {
    cluster.admin("n1").deleteTopic(DeleteTopicRequest.newBuilder().setName(topic).build());
    live.remove(topic);
  }

  private void produce(String topic, int bytes) {
    ByteString value = Journals.randomBytes(random, bytes);
    cluster.log("n1").produce(batch(topic).addRecords(Record.newBuilder().setValue(value)).build());
    live.get(topic).add(value);
  }

  private void awaitWithinBound(String node) {
    long liveBytes = live.values().stream().flatMap(List::stream).mapToLong(ByteString::size).sum();
    long bound = liveBytes * 3 / 2 + SLACK_BYTES;
    long used =
        await().atMost(PATIENCE).until(() -> bytesIn(directoryOf(node)), bytes -> bytes <= bound);
    System.out.printf("%s: %d bytes live, %d used, %d allowed%n", node, liveBytes, used, bound);
  }

  private void assertAllReadsBack(String node) {
    live.forEach(
        (topic, written) -> {
          cluster.awaitInSync(topic);
          assertThat(readAll(cluster.log(node), topic, 0, node))
              .map(Record::getValue)
              .isEqualTo(written);
        });
  }

  private Path directoryOf(String node) {
    return cluster.config(node).dataDirectory();
  }

  /** A file that goes meanwhile counts as empty. */
  private static long bytesIn(Path path) {
    File[] children = path.toFile().listFiles();
    return children == null
        ? path.toFile().length()
        : Arrays.stream(children).mapToLong(child -> bytesIn(child.toPath())).sum();
  }
}
