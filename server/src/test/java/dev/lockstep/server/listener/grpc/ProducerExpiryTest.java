package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_EXPIRED;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.Tuning;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;

class ProducerExpiryTest {
  private static final Duration BEYOND_EXPIRY = Tuning.defaults().producerExpiry().multipliedBy(2);

  private final Set<String> ahead = ConcurrentHashMap.newKeySet();
  private volatile Duration stoppedFor = Duration.ZERO;

  @Test
  void clocksThatAreSetAheadExpireNothingButALongStopOfAllNodesDoes() throws IOException {
    try (var cluster =
        new LocalCluster(3, LocalCluster.tuning(256 << 20, 1 << 30), this::platform).startAll()) {
      cluster.createTopic("orders", 1, 3);
      var log = cluster.log("n1");
      ProduceRequest order = ofNewProducer(cluster);
      ProduceRequest later = ofNewProducer(cluster);
      log.produce(order);
      ProduceRequest other = batch("orders", "other").build();
      long halfWayMs = Instant.now().plus(BEYOND_EXPIRY.dividedBy(2)).toEpochMilli();

      ahead.add(cluster.awaitLeader("orders", 0));
      assertThat(log.produce(other).getAppendTimeMs()).isLessThan(halfWayMs);
      assertThat(log.produce(order).getDuplicate()).isTrue();

      ahead.addAll(cluster.names());
      await().atMost(PATIENCE).until(() -> log.produce(other).getAppendTimeMs() > halfWayMs);
      assertThat(log.produce(order).getDuplicate()).isTrue();

      writeAndStop(cluster, other);
      stoppedFor = Duration.ofHours(2);
      cluster.startAll().awaitInSync("orders");
      writeAndStop(cluster, later);
      stoppedFor = Tuning.defaults().producerExpiry().plusHours(1);
      cluster.namesExcept("n3").forEach(cluster::start);
      assertOnlyTheLaterIsKnown(cluster, order, later);
      cluster.startAll().awaitInSync("orders");
      cluster.stop("n2");
      assertOnlyTheLaterIsKnown(cluster, order, later);
    }
  }

  private static ProduceRequest ofNewProducer(LocalCluster cluster) {
    long id =
        cluster
            .log("n1")
            .registerProducer(RegisterProducerRequest.getDefaultInstance())
            .getProducerId();
    return batch("orders", "order")
        .setProducer(ProducerSequence.newBuilder().setProducerId(id))
        .build();
  }

  /** A command that a new leader has yet to apply may have waited, and stops the time. */
  private static void writeAndStop(LocalCluster cluster, ProduceRequest last) {
    long endOffset = acknowledged(cluster, last).getBaseOffset() + 1;
    await()
        .atMost(PATIENCE)
        .until(
            () ->
                cluster.describe("orders").get(0).getReplicasList().stream()
                    .allMatch(replica -> replica.getEndOffset() == endOffset));
    cluster.stopAll();
  }

  private static void assertOnlyTheLaterIsKnown(
      LocalCluster cluster, ProduceRequest earlier, ProduceRequest later) {
    assertThat(acknowledged(cluster, later).getDuplicate()).isTrue();
    await()
        .atMost(PATIENCE)
        .until(
            () ->
                refusalOf(() -> cluster.log("n1").produce(earlier)).getReason()
                    == REASON_PRODUCER_EXPIRED);
  }

  /** It waits out an election. */
  private static ProduceResponse acknowledged(LocalCluster cluster, ProduceRequest request) {
    return await()
        .atMost(PATIENCE)
        .ignoreException(StatusRuntimeException.class)
        .until(() -> cluster.log("n1").produce(request), ProduceResponse::hasBaseOffset);
  }

  private Platform platform(String node) {
    return new Platform(
        Platform.REAL.disk(),
        Platform.REAL.network(),
        () ->
            Instant.now()
                .plus(stoppedFor)
                .plus(ahead.contains(node) ? BEYOND_EXPIRY : Duration.ZERO));
  }
}
