package dev.lockstep.server;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.readAll;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static dev.lockstep.server.PlainCalls.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.Tuning;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ReplicationTest {
  @Test
  void aRetryAfterFailoverAndRestartIsStoredOnce() throws IOException {
    try (var cluster = LocalCluster.started(3)) {
      cluster.createTopic("orders", 1, 3);
      ProduceRequest order = batch("orders", "order-17").setProducer(newProducer(cluster)).build();
      assertThat(cluster.log("n2").produce(order).getBaseOffset()).isZero();

      String leader = cluster.awaitLeader("orders", 0);
      cluster.stop(leader);
      String survivor = cluster.namesExcept(leader).get(0);
      cluster.awaitLeader("orders", 0);
      assertThat(cluster.log(survivor).produce(order).getDuplicate()).isTrue();

      cluster.stopAll();
      cluster.startAll().awaitInSync("orders");
      assertThat(cluster.log(leader).produce(order).getDuplicate()).isTrue();
      for (String replica : cluster.names()) {
        assertThat(values(readAll(cluster.log("n1"), "orders", 0, replica)))
            .containsExactly("order-17");
      }
    }
  }

  @Test
  void aFollowerBehindThePurgedLogCatchesUpBySnapshotWithItsProducers() throws IOException {
    Tuning small = LocalCluster.tuning(256 << 10, 512 << 10);
    try (var cluster = new LocalCluster(3, small, name -> Platform.REAL).startAll()) {
      cluster.createTopic("events", 1, 3);
      String leader = cluster.awaitLeader("events", 0);
      String absent = cluster.namesExcept(leader).get(0);
      cluster.stop(absent);

      ProduceRequest first =
          batch("events", "first").setProducer(newProducer(cluster, leader)).build();
      cluster.log(leader).produce(first);
      var written = new ArrayList<>(List.of("first"));
      var firstSegment =
          cluster.config(leader).dataDirectory().resolve("journal/0000000001.segment");
      await()
          .atMost(PATIENCE)
          .pollInterval(Duration.ofMillis(5))
          .until(
              () -> {
                // Small and large in turn: the first are copied into rows, the second referred to.
                String value = written.size() + "x".repeat(written.size() % 2 == 0 ? 100 : 20_000);
                cluster.log(leader).produce(batch("events", value).build());
                written.add(value);
                return Files.notExists(firstSegment);
              });

      cluster.startAll().awaitInSync("events");
      cluster
          .admin(leader)
          .transferLeader(
              TransferLeaderRequest.newBuilder().setTopic("events").setTo(absent).build());
      assertThat(cluster.log(absent).produce(first).getDuplicate()).isTrue();
      assertThat(values(readAll(cluster.log(absent), "events", 0, absent))).isEqualTo(written);

      cluster.stopAll();
      cluster.startAll().awaitInSync("events");
      for (String replica : cluster.names()) {
        assertThat(values(readAll(cluster.log(replica), "events", 0, replica))).isEqualTo(written);
      }
    }
  }

  @Test
  void fiveReplicasSurviveTwoFailuresAndSayWhyTheyCannotSurviveThree() throws IOException {
    try (var cluster = LocalCluster.started(5)) {
      cluster.createTopic("five", 1, 5);
      cluster.createTopic("single", 5, 1);
      assertThat(cluster.describe("five").get(0).getFailuresTolerated()).isEqualTo(2);
      assertThat(cluster.describe("single"))
          .extracting(PartitionStatus::getLeader)
          .containsExactlyInAnyOrderElementsOf(cluster.names());

      cluster.stop("n1");
      cluster.stop("n2");
      cluster.awaitLeader("five", 0);
      assertThat(cluster.log("n5").produce(batch("five", "kept").build()).getBaseOffset()).isZero();
      assertThat(cluster.describe("five").get(0).getFailuresTolerated()).isZero();

      cluster.stop("n3");
      await().atMost(PATIENCE).until(() -> cluster.describe("five").get(0).getLeader().isEmpty());
      ErrorDetail refusal =
          refusalOf(() -> cluster.log("n5").produce(batch("five", "refused").build()));
      assertThat(refusal.getOutcome()).isEqualTo(Outcome.OUTCOME_NOT_WRITTEN);
      assertThat(refusal.getMessage()).contains("majority", "n1, n2, n3");

      // The metadata has no leader either, and a partition that has its majority goes on.
      int alive =
          cluster.describe("single").stream()
              .filter(p -> p.getLeader().equals("n4"))
              .findAny()
              .orElseThrow()
              .getPartition();
      ProduceResponse stored =
          cluster.log("n5").produce(batch("single", "alone").setPartition(alive).build());
      assertThat(stored.getBaseOffset()).isZero();
    }
  }

  @Test
  void acksAllWaitsForEveryVoterAndNamesTheOneThatIsMissing() throws IOException {
    Tuning usual = LocalCluster.tuning(256 << 20, 1 << 30);
    var impatient =
        new Tuning(
            usual.failureTimeout(),
            Duration.ofSeconds(3),
            usual.producerExpiry(),
            usual.memoryBudgetBytes(),
            usual.storageMemoryBytes(),
            usual.snapshotIntervalBytes(),
            usual.raftLogRetentionBytes(),
            usual.auditBytes(),
            usual.background());
    try (var cluster = new LocalCluster(3, impatient, name -> Platform.REAL).startAll()) {
      cluster.createTopic("ledger", 1, 3);
      String leader = cluster.awaitLeader("ledger", 0);
      String absent = cluster.namesExcept(leader).get(0);
      ProduceRequest entry =
          batch("ledger", "entry").setAcks(Acks.ACKS_ALL).setProducer(newProducer(cluster)).build();
      cluster.stop(absent);

      for (int attempt = 0; attempt < 2; attempt++) {
        ErrorDetail refusal = refusalOf(() -> cluster.log(leader).produce(entry));
        assertThat(refusal.getReason()).isEqualTo(Reason.REASON_NOT_ENOUGH_REPLICAS);
        assertThat(refusal.getOutcome()).isEqualTo(Outcome.OUTCOME_UNKNOWN);
        assertThat(refusal.getMessage()).contains(absent);
      }

      cluster.startAll().awaitInSync("ledger");
      assertThat(cluster.log(leader).produce(entry).getDuplicate()).isTrue();
    }
  }

  private static ProducerSequence newProducer(LocalCluster cluster) {
    return newProducer(cluster, "n1");
  }

  private static ProducerSequence newProducer(LocalCluster cluster, String node) {
    var request = RegisterProducerRequest.getDefaultInstance();
    long id =
        await()
            .atMost(PATIENCE)
            .ignoreExceptions()
            .until(
                () -> cluster.log(node).registerProducer(request).getProducerId(),
                issued -> issued > 0);
    return ProducerSequence.newBuilder().setProducerId(id).build();
  }
}
