package dev.lockstep.client;

import static dev.lockstep.client.ClientExamples.bytes;
import static dev.lockstep.client.Orders.ORDERS;
import static dev.lockstep.client.Orders.assertFails;
import static dev.lockstep.client.Orders.offsetOf;
import static dev.lockstep.client.Orders.order;
import static dev.lockstep.client.Orders.send;
import static dev.lockstep.client.errors.Outcome.NOT_WRITTEN;
import static dev.lockstep.client.errors.Outcome.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Iterables;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.wire.Limits;
import java.io.IOException;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Timeout(60)
class ProducerRetryTest {
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();

  @BeforeEach
  void createTopic() {
    cluster.ensureTopic(ORDERS, 2);
  }

  /** Each record is a batch of its own, and "first" is already at offset 0. */
  private Producer producer(Duration deliveryTimeout) {
    Lockstep client = cluster.connect();
    // A producer with a long timeout does the slow first write, so that a short timeout is safe
    // afterwards.
    send(client.producer().build(), "first").join();
    return client.producer().maxBatchBytes(1).deliveryTimeout(deliveryTimeout).build();
  }

  private Producer longTimeoutProducer() {
    return producer(Duration.ofSeconds(20));
  }

  private Producer shortTimeoutProducer() {
    return producer(Duration.ofSeconds(2));
  }

  private void assertLogAfterFirst(String... values) {
    List<String> log = cluster.values(ORDERS, 0);
    assertThat(log.subList(1, log.size())).containsExactly(values);
  }

  private static boolean carries(ProduceRequest request, String value) {
    return request.getEncoded().getPayload().toStringUtf8().contains(value);
  }

  @ParameterizedTest
  @EnumSource(
      names = {
        "OVERLOAD",
        "STORE_AND_REPORT_UNKNOWN",
        "DROP_AND_REPORT_UNKNOWN",
        "LAND_LATE",
        "STORE_AND_HANG_UP"
      })
  void passingFaultLeavesEachRecordOnceAndInOrder(WriteFault fault) {
    Producer producer = longTimeoutProducer();
    cluster.script(fault);

    var sent = List.of(send(producer, "a"), send(producer, "b"), send(producer, "c"));

    assertThat(sent).map(Orders::offsetOf).containsExactly(1L, 2L, 3L);
    cluster.landLateWrites();
    assertLogAfterFirst("a", "b", "c");
  }

  @Test
  void refusedBatchDoesNotStopThoseBehindIt() {
    Producer producer = longTimeoutProducer();
    cluster.script(WriteFault.REJECT);

    var refused = send(producer, "a");
    var behind = List.of(send(producer, "b"), send(producer, "c"));

    assertFails(refused, Reason.INVALID_REQUEST, NOT_WRITTEN);
    assertThat(behind).map(Orders::offsetOf).containsExactly(1L, 2L);
    assertLogAfterFirst("b", "c");
  }

  @Test
  void recordWithoutAKeyFailsAloneOnACompactedTopic() {
    cluster.change(ORDERS, 0, log -> log.compacted = true);
    Producer producer = cluster.connect().producer().linger(Duration.ofSeconds(10)).build();
    var keyed = new ArrayList<CompletableFuture<Acknowledgement>>();
    var keyless = new ArrayList<CompletableFuture<Acknowledgement>>();

    for (String batch : List.of("-a-b-", "--", "c")) {
      for (String value : batch.split("", batch.length())) {
        byte[] key = value.equals("-") ? null : bytes("k");
        var record = ProducerRecord.of(ORDERS, key, bytes(value)).withPartition(0);
        (key == null ? keyless : keyed).add(producer.send(record));
      }
      producer.flush();
    }

    assertThat(keyed).map(Orders::offsetOf).containsExactly(0L, 1L, 2L);
    assertThat(keyless)
        .hasSize(5)
        .allSatisfy(sent -> assertFails(sent, Reason.KEY_REQUIRED, NOT_WRITTEN));
    assertThat(cluster.values(ORDERS, 0)).containsExactly("a", "b", "c");
  }

  @Test
  void keyedRecordsKeepTheirOrderAmongManyThatAreRefused() {
    cluster.change(ORDERS, 0, log -> log.compacted = true);
    Producer producer = cluster.connect().producer().maxBatchBytes(60).build();
    var random = new Random(4);
    var keyed = new ArrayList<String>();

    for (int i = 0; i < 200; i++) {
      byte[] key = random.nextInt(4) == 0 ? null : bytes("k");
      var unused = producer.send(ProducerRecord.of(ORDERS, key, bytes("r" + i)).withPartition(0));
      if (key != null) {
        keyed.add("r" + i);
      }
    }
    producer.flush();

    assertThat(cluster.values(ORDERS, 0)).isEqualTo(keyed);
  }

  @Test
  void recordThatWasAlwaysRefusedIsNotWrittenAndSaysWhy() {
    Producer producer = shortTimeoutProducer();
    cluster.script(request -> carries(request, "doomed") ? WriteFault.OVERLOAD : WriteFault.NONE);

    assertThat(assertFails(send(producer, "doomed"), Reason.OVERLOADED, NOT_WRITTEN))
        .hasMessageContainingAll("Gave up after 2 s", "Too busy.");

    assertThat(offsetOf(send(producer, "next"))).isEqualTo(1);
  }

  @Test
  void quotaHoldsARecordBeyondItsTimeoutButOnlyWhileItLasts() {
    Producer producer = throttledProducer();
    cluster.script(request -> carries(request, "held") ? WriteFault.HOLD : WriteFault.NONE);
    var held = send(producer, "held");
    await().atMost(PATIENCE).until(() -> carries(Iterables.getLast(cluster.attempts()), "held"));
    await().atMost(PATIENCE).during(Duration.ofMillis(2500)).until(() -> !held.isDone());
    cluster.landLateWrites();
    held.join();

    cluster.node("n1").throttleMs = 0;
    send(producer, "within a higher quota").join();
    cluster.script(request -> WriteFault.HOLD);
    assertTimesOut(send(producer, "unanswered"));
  }

  @Test
  void quotaOfANodeThatHasStoppedHoldsNothing() {
    Producer producer = throttledProducer();
    cluster.node("n1").kill();

    assertTimesOut(send(producer, "unanswered"));
  }

  /** It has a short timeout, and has been told to pause for an hour. */
  private Producer throttledProducer() {
    Producer producer = shortTimeoutProducer();
    cluster.node("n1").throttleMs = Duration.ofHours(1).toMillis();
    // Until the producer has connected and been told, its timeout runs.
    await()
        .atMost(PATIENCE)
        .ignoreExceptions()
        .untilAsserted(() -> send(producer, "over the quota").join());
    return producer;
  }

  private static void assertTimesOut(CompletableFuture<Acknowledgement> sent) {
    assertThat(sent)
        .failsWithin(PATIENCE)
        .withThrowableThat()
        .withMessageContaining("Gave up after 2 s");
  }

  @Test
  void laterRefusalDoesNotMakeAnUnknownOutcomeKnown() {
    Producer producer = longTimeoutProducer();
    cluster.script(WriteFault.STORE_AND_REPORT_UNKNOWN, WriteFault.OVERLOAD, WriteFault.REJECT);

    assertFails(send(producer, "a"), Reason.INVALID_REQUEST, UNKNOWN);

    assertThat(offsetOf(send(producer, "b"))).isEqualTo(2);
    assertLogAfterFirst("a", "b");
  }

  @Test
  void abandonedBatchCannotLandBehindItsSuccessor() {
    Producer producer = shortTimeoutProducer();
    cluster.script(request -> carries(request, "late") ? WriteFault.LAND_LATE : WriteFault.NONE);
    assertFails(send(producer, "late"), Reason.NOT_ENOUGH_REPLICAS, UNKNOWN);

    send(producer, "next").join();
    cluster.landLateWrites();

    assertLogAfterFirst("next");
  }

  @Test
  void batchInDoubtKeepsItsSequenceWhenTheOneBeforeIsAbandoned() {
    Producer producer = shortTimeoutProducer();
    cluster.script(request -> WriteFault.HOLD);
    var older = send(producer, "older");
    await().pollDelay(Duration.ofSeconds(1)).until(() -> cluster.attempts().size() == 2);
    var younger = send(producer, "younger");
    assertFails(older, Reason.NODE_UNAVAILABLE, UNKNOWN);

    // The first attempts land just before whatever the new leader is sent.
    cluster.script(
        request -> {
          cluster.landLateWrites();
          return WriteFault.NONE;
        });
    cluster.elect(ORDERS, 0, "n2");

    assertThat(offsetOf(younger)).isEqualTo(2);
    assertLogAfterFirst("older", "younger");
  }

  @Test
  void noMoreBatchesAreUnansweredThanThePartitionRemembers() {
    Producer producer = longTimeoutProducer();
    cluster.script(request -> request.getPartition() == 0 ? WriteFault.HOLD : WriteFault.NONE);

    var sent = IntStream.range(0, 20).mapToObj(i -> send(producer, "r" + i)).toList();
    // Led by the same node, this one queues behind all that the first partition may send.
    cluster.ensureTopic(ORDERS, 4);
    await().until(() -> cluster.attempts().size() > Limits.DEDUPLICATION_WINDOW);
    producer.send(order("other").withPartition(3)).join();

    assertThat(cluster.attempts()).hasSize(1 + Limits.DEDUPLICATION_WINDOW + 1);
    cluster.script();
    cluster.landLateWrites();
    assertThat(offsetOf(sent.get(19))).isEqualTo(20);
  }

  @Test
  void expiredIdIsReplacedUnnoticed() {
    Producer producer = longTimeoutProducer();
    send(producer, "a").join();

    cluster.expireProducers(ORDERS, 0);
    cluster.expireProducers(ORDERS, 1);

    assertThat(List.of(send(producer, "b"), send(producer, "c")))
        .map(Orders::offsetOf)
        .containsExactly(2L, 3L);
    assertThat(offsetOf(producer.send(order("d").withPartition(1)))).isZero();
  }

  @Test
  void batchInDoubtIsNotSentAgainUnderANewId() {
    Producer producer = longTimeoutProducer();
    cluster.script(
        request -> {
          if (cluster.values(ORDERS, 0).size() == 1) {
            return WriteFault.STORE_AND_REPORT_UNKNOWN;
          }
          cluster.expireProducers(ORDERS, 0);
          cluster.script();
          return WriteFault.NONE;
        });

    assertFails(send(producer, "a"), Reason.PRODUCER_EXPIRED, UNKNOWN);

    send(producer, "b").join();
    assertLogAfterFirst("a", "b");
  }

  @Test
  void frozenLeaderIsLeftForItsSuccessor() {
    Producer producer = producer(Duration.ofSeconds(10));
    send(producer, "a").join();
    cluster.node("n1").freeze();
    var stranded = send(producer, "b");

    cluster.elect(ORDERS, 0, "n2");

    assertThat(offsetOf(stranded)).isEqualTo(2);
    cluster.landLateWrites();
    assertLogAfterFirst("a", "b");
  }

  @Test
  void frozenAndDeadSeedsDoNotKeepANewClientOut() {
    cluster.node("n1").freeze();
    cluster.node("n2").kill();
    cluster.elect(ORDERS, 0, "n3");

    assertThat(offsetOf(send(cluster.connect().producer().build(), "a"))).isZero();
  }

  @Test
  void leaderThatNeverCompletesTheHandshakeIsLeftWithNothingSent() throws IOException {
    try (ServerSocket unused = cluster.node("n1").replaceWithMuteSocket()) {
      Producer shortTimeout =
          cluster.connect().producer().deliveryTimeout(Duration.ofSeconds(2)).build();
      assertFails(send(shortTimeout, "never sent"), Reason.NODE_UNAVAILABLE, NOT_WRITTEN);
      var waiting = send(shortTimeout, "a");

      cluster.elect(ORDERS, 0, "n2");

      assertThat(offsetOf(waiting)).isZero();
    }
  }

  @Test
  void restartedLeaderIsUsedAgain() {
    Producer producer = shortTimeoutProducer();
    cluster.node("n1").kill();
    assertFails(send(producer, "never sent"), Reason.NODE_UNAVAILABLE, NOT_WRITTEN);

    cluster.node("n1").start();

    assertThat(offsetOf(send(producer, "a"))).isEqualTo(1);
  }

  @Test
  void failureToRegisterIsExplainedOnce() {
    Lockstep client = cluster.connect(Duration.ofSeconds(1));
    Duration timeout = Duration.ofSeconds(20);
    send(client.producer().maxBlock(timeout).deliveryTimeout(timeout).build(), "first").join();
    List.of("n1", "n2", "n3").forEach(node -> cluster.node(node).kill());

    Producer producer = client.producer().deliveryTimeout(Duration.ofSeconds(2)).build();

    assertThat(assertFails(send(producer, "a"), Reason.NODE_UNAVAILABLE, NOT_WRITTEN).getMessage())
        .containsOnlyOnce("Gave up")
        .containsOnlyOnce("No node answers");
  }

  @Test
  void withTwoNodesDownTheErrorSaysThatThereIsNoMajority() {
    Producer producer = shortTimeoutProducer();
    cluster.node("n1").kill();
    cluster.node("n2").kill();
    cluster.elect(ORDERS, 0, "");

    assertThat(assertFails(send(producer, "a"), Reason.NO_LEADER, NOT_WRITTEN))
        .hasMessageContainingAll("no majority", cluster.node("n2").address().getAddress())
        .message()
        .containsOnlyOnce("leader");
  }

  @Test
  void successorOfADeletedTopicGetsOnlyLaterRecords() {
    Producer producer = longTimeoutProducer();
    cluster.script(request -> WriteFault.OVERLOAD);
    var old = send(producer, "old");

    cluster.deleteTopic(ORDERS);
    cluster.ensureTopic(ORDERS, 1);
    cluster.script();

    assertFails(old, Reason.UNKNOWN_TOPIC, NOT_WRITTEN);
    send(producer, "new").join();
    assertThat(cluster.values(ORDERS, 0)).containsExactly("new");
  }
}
