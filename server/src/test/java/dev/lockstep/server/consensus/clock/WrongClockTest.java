package dev.lockstep.server.consensus.clock;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.KeyedTopic.keyed;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.Release;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.statemachine.replica.CommandLevels;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class WrongClockTest {
  private static final Duration YEAR = Duration.ofDays(365);
  private static final String HOUR_MS = "3600000";
  private static final String WAITING = "a write that waits";

  private final Map<String, Duration> errors = new ConcurrentHashMap<>();
  private final CompletableFuture<Void> writeArrived = new CompletableFuture<>();
  private final CompletableFuture<Void> diskReleased = new CompletableFuture<>();
  private volatile String heldNode = "";
  private Release ofThird = Release.THIS;
  private LocalCluster cluster;

  @AfterEach
  void stop() throws IOException {
    diskReleased.complete(null);
    cluster.close();
  }

  @Test
  void onceASingleClockIsPutRightSoAreTimestampsAndRetention() {
    errors.put("n1", YEAR);
    start(1);
    var topic = KeyedTopic.create(cluster, "retention.ms", HOUR_MS);
    topic.put("k", "stamped in the future");
    cluster.stopAll();
    errors.clear();
    cluster.startAll();

    ProduceRequest later = idempotent(topic);
    long stampMs = topic.log().produce(later).getAppendTimeMs();

    assertThat(stampMs).isCloseTo(System.currentTimeMillis(), within(60_000L));
    assertThat(topic.log().produce(later).getAppendTimeMs()).isEqualTo(stampMs);
    assertThat(topic.records("").get(1).getTimestampMs()).isEqualTo(stampMs);
    topic.alter("retention.ms", "200");
    eventually().until(() -> topic.status().getStartOffset() == 2);
  }

  @Test
  void aSingleClockThatLeapsExpiresNothingWhetherItsNodeRunsOrNot() {
    start(1);
    var topic = KeyedTopic.create(cluster, "retention.ms", HOUR_MS);
    ProduceRequest first = idempotent(topic);
    topic.log().produce(first);

    errors.put("n1", YEAR);

    assertKept(topic, 1);
    assertThat(topic.log().produce(first).getDuplicate()).isTrue();
    cluster.stopAll();
    errors.put("n1", YEAR.multipliedBy(2));
    cluster.startAll();
    assertKept(topic, 1);
  }

  @Test
  void oneWrongClockExpiresNothingWithOneReplicaOrTwoNodesInTouch() {
    start(3);
    cluster.createTopic("single", 1, 1);
    var single = new KeyedTopic(cluster, "single");
    single.put("k", "v");
    single.alter("retention.ms", HOUR_MS);
    String fast = single.leader();
    cluster.stop(fast);
    errors.put(fast, YEAR);
    cluster.startAll();
    assertKept(single, 1);

    errors.put(fast, Duration.ZERO);
    var topic = KeyedTopic.create(cluster, "retention.ms", HOUR_MS);
    topic.put("k", "while all are right");
    String leader = topic.leader();
    cluster.stop(topic.follower());
    errors.put(leader, YEAR.negated());
    long stampMs =
        cluster.log(leader).produce(topic.batch(keyed("k", "v")).build()).getAppendTimeMs();

    assertThat(stampMs).isCloseTo(System.currentTimeMillis(), within(60_000L));
    cluster.startAll();
    assertKept(topic, 2);
  }

  @Test
  void aWriteDoesNotAgeWhileItWaitsForAMajority() {
    start(3);
    var topic = KeyedTopic.create(cluster, "retention.ms", HOUR_MS);
    topic.put("k", "first");
    String leader = topic.leader();
    heldNode = cluster.namesExcept(leader).get(0);
    cluster.stop(cluster.namesExcept(leader).get(1));
    var unused =
        LogGrpc.newFutureStub(cluster.channel(leader))
            .produce(batch(topic.name(), WAITING).build());
    eventually().until(writeArrived::isDone);
    cluster.stop(leader);
    diskReleased.complete(null);
    cluster.stopAll();

    cluster.names().forEach(node -> errors.put(node, Duration.ofHours(2)));
    cluster.startAll();

    assertKept(topic, 2);
  }

  @Test
  void inAnUpgradeNoWriteIsStampedByTheSlowerOfTwoClocks() {
    ofThird = new Release("0.1.0", CommandLevels.V3 - 1);
    start(3);
    var topic = KeyedTopic.create(cluster);
    topic.moveLeaderTo("n1");
    cluster.createTopic("single", 3, 1);
    int onFirst =
        cluster.describe("single").stream().map(PartitionStatus::getLeader).toList().indexOf("n1");
    cluster.stop("n3");

    errors.put("n1", YEAR.negated());

    eventually()
        .ignoreExceptions()
        .untilAsserted(
            () -> assertThat(refusalOf(() -> topic.put("k", "v")).getMessage()).contains("clocks"));
    errors.put("n2", YEAR.negated());
    errors.remove("n1");
    long stampMs =
        topic.log().produce(batch("single", "v").setPartition(onFirst).build()).getAppendTimeMs();
    assertThat(stampMs).isCloseTo(System.currentTimeMillis(), within(60_000L));
    cluster.startAll();
    eventually().ignoreExceptions().until(() -> topic.put("k", "v") >= 0);
  }

  /** For two of the leader's looks at retention. */
  private static void assertKept(KeyedTopic topic, int records) {
    eventually().ignoreExceptions().until(() -> topic.status().getEndOffset() == records);
    eventually()
        .during(Duration.ofMillis(1200))
        .untilAsserted(() -> assertThat(topic.status().getStartOffset()).isZero());
  }

  private static ProduceRequest idempotent(KeyedTopic topic) {
    long id =
        topic.log().registerProducer(RegisterProducerRequest.getDefaultInstance()).getProducerId();
    return topic
        .batch(keyed("k", "v"))
        .setPartition(0)
        .setProducer(ProducerSequence.newBuilder().setProducerId(id))
        .build();
  }

  private void start(int nodes) {
    cluster = new LocalCluster(nodes, LocalCluster.tuning(1 << 20, 1 << 20), this::platform);
    cluster.startAll();
  }

  private Platform platform(String node) {
    return new Platform(
        new Disk() {
          @Override
          public void sync(Path file, FileChannel channel) throws IOException {
            holdIfAwaited(node, file);
            Disk.REAL.sync(file, channel);
          }
        },
        Platform.REAL.network(),
        () -> Instant.now().plus(errors.getOrDefault(node, Duration.ZERO)),
        node.equals("n3") ? ofThird : Release.THIS);
  }

  private void holdIfAwaited(String node, Path file) throws IOException {
    if (node.equals(heldNode)
        && Files.isRegularFile(file)
        && Files.readString(file, ISO_8859_1).contains(WAITING)) {
      writeArrived.complete(null);
      diskReleased.join();
    }
  }
}
