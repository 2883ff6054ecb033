package dev.lockstep.client;

import static dev.lockstep.api.v1.Finding.FINDING_DIVERGED;
import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.client.Prices.FIRST;
import static dev.lockstep.client.Prices.PRICES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

import dev.lockstep.api.v1.CompactionStatus;
import dev.lockstep.api.v1.VerifyResponse;
import dev.lockstep.client.ScriptedCluster.Verification;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.CompactionTickets;
import dev.lockstep.client.admin.Repair;
import dev.lockstep.client.admin.ReplicaCheck;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.GrpcErrors;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The admin's calls to compact, trim and verify. */
@Timeout(60)
class MaintenanceTest {
  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();
  private final Admin admin = cluster.connect(Duration.ofSeconds(2)).admin();

  @BeforeEach
  void createTopic() {
    cluster.ensureTopic(PRICES, 2);
  }

  private void report(int partition, CompactionStatus.Builder compaction) {
    cluster.change(PRICES, partition, log -> log.status.setCompaction(compaction));
  }

  private void assertWaitEndsWith(CompactionTickets tickets, Reason reason, String... parts) {
    assertThatExceptionOfType(LockstepException.class)
        .isThrownBy(() -> admin.awaitCompaction(tickets, Duration.ofMillis(50)))
        .withMessageContainingAll(parts)
        .returns(reason, LockstepException::reason);
  }

  private CompletableFuture<List<ReplicaCheck>> startVerify() {
    return CompletableFuture.supplyAsync(
        () -> admin.verify(FIRST), task -> new Thread(task).start());
  }

  private Verification awaitVerification(int number) {
    await().atMost(20, SECONDS).until(() -> cluster.verifications.size() > number);
    return cluster.verifications.get(number);
  }

  private static void assertAnswers(
      Verification call, CompletableFuture<List<ReplicaCheck>> result) {
    var answer = VerifyResponse.newBuilder();
    answer
        .addReplicasBuilder()
        .setNode("n2")
        .setFinding(FINDING_DIVERGED)
        .setFirstOffset(0)
        .setLastOffset(9)
        .getLastRepairBuilder()
        .setDamage("Flipped.")
        .setMendedAtMs(7);
    answer.addReplicasBuilder().setNode("n3").setFindingValue(99).setDetail("New.");
    call.caller().onNext(answer.build());
    call.caller().onCompleted();

    OptionalLong none = OptionalLong.empty();
    assertThat(result.join())
        .containsExactly(
            new ReplicaCheck(
                "n2",
                ReplicaCheck.Finding.DIVERGED,
                "",
                OptionalLong.of(0),
                OptionalLong.of(9),
                Optional.of(new Repair("Flipped.", Instant.ofEpochMilli(7)))),
            new ReplicaCheck(
                "n3", ReplicaCheck.Finding.UNCHECKED, "New.", none, none, Optional.empty()));
  }

  @Test
  void waitForCompactionNamesWhatHoldsItUntilEveryRoundHasRun() {
    cluster.change(PRICES, 1, log -> log.lastTicket = 6);
    CompactionTickets tickets = admin.compact(PRICES);
    assertThat(tickets.tickets()).containsExactly(1L, 7L);

    report(1, CompactionStatus.newBuilder().setCompletedTicket(6).addBlockedBy("n3"));
    assertWaitEndsWith(tickets, Reason.TIMED_OUT, "partition 1", "held by n3", "2 of 2");

    report(0, CompactionStatus.newBuilder().setCompletedTicket(1));
    report(1, CompactionStatus.newBuilder().setCompletedTicket(6).setFailure("No space."));
    assertWaitEndsWith(tickets, Reason.TIMED_OUT, "No space.", "1 of 2");

    report(1, CompactionStatus.newBuilder().setCompletedTicket(8).setCleanedOffset(40));
    cluster.ensureTopic(PRICES, 3);
    assertThat(admin.awaitCompaction(tickets, Duration.ZERO).partitions())
        .map(partition -> partition.compaction().cleanedOffset())
        .containsExactly(0L, 40L, 0L);

    cluster.deleteTopic(PRICES);
    cluster.ensureTopic(PRICES, 2);
    assertWaitEndsWith(tickets, Reason.UNKNOWN_TOPIC, "was deleted");
  }

  @Test
  void retriedTrimSparesASuccessor() {
    assertThat(admin.trim(FIRST, 5)).isEqualTo(5);
    cluster.adminAnswersToLose = 1;

    assertThatExceptionOfType(LockstepException.class)
        .isThrownBy(() -> admin.trim(FIRST, 9))
        .returns(Reason.UNKNOWN_TOPIC, LockstepException::reason);
    assertThat(cluster.topic(PRICES, "").partitions.get(0).startOffset).isZero();
  }

  @Test
  void slowVerifyIsNeitherCutNorHedgedAndIsRetriedEvenAfterTheTimeout() {
    var result = startVerify();
    Verification first = awaitVerification(0);
    await().during(3, SECONDS).until(() -> cluster.verifications.size() == 1 && !result.isDone());

    first
        .caller()
        .onError(GrpcErrors.toGrpc(new ApiException(REASON_NODE_UNAVAILABLE, "Stopping.")));

    assertAnswers(awaitVerification(1), result);
  }

  @Test
  void verifyLeavesANodeThatFreezes() {
    var result = startVerify();
    cluster.node(awaitVerification(0).node()).freeze();

    Verification second = awaitVerification(1);

    assertThat(second.node()).isNotEqualTo("n1");
    assertAnswers(second, result);
  }

  @Test
  void verifyGivesUpOnAClusterThatDies() {
    var result = startVerify();
    awaitVerification(0);

    cluster.nodes.forEach(ScriptedNode::kill);

    assertThat(result)
        .failsWithin(20, SECONDS)
        .withThrowableThat()
        .withMessageContaining("No node answers");
  }
}
