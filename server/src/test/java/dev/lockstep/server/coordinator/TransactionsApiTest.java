package dev.lockstep.server.coordinator;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.KeyedTopic.keyed;
import static dev.lockstep.server.PlainCalls.record;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.OnThreeNodes;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.KeyPartitioner;
import io.grpc.Status;
import java.util.List;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** Transactions as any gRPC client has them. */
class TransactionsApiTest extends OnThreeNodes {
  private static final int LONG = 900_000;

  @Test
  void aPlainReadShowsAllOfATransactionOrNothing() {
    String one = newTopic(1);
    String two = newTopic(1);
    PlainTransactionalProducer client = PlainTransactionalProducer.claim(cluster, "both", LONG);
    client.write(0, one, 0, record("a"));
    client.write(0, two, 0, record("b"));
    cluster.log("n2").produce(PlainCalls.batch(one, "plain").build());
    assertThat(read(one)).isEmpty();

    client.commit(0);
    assertThat(read(one)).containsExactly("a", "plain");
    assertThat(read(two)).containsExactly("b");

    client.write(1, one, 0, record("aborted"));
    client.abort(1);
    assertThat(read(one)).containsExactly("a", "plain");
    var everything = PlainCalls.fetch(one, 0, 0).setIsolation(Isolation.ISOLATION_UNCOMMITTED);
    assertThat(PlainCalls.values(cluster.log("n3").fetch(everything.build()).getRecordsList()))
        .containsExactly("a", "plain", "aborted");
  }

  @Test
  void aDelayedWriteCommitOrAbortNeverTouchesALaterTransaction() {
    String topic = newTopic(1);
    String untouched = newTopic(1);
    PlainTransactionalProducer client = PlainTransactionalProducer.claim(cluster, "delayed", LONG);
    client.write(0, topic, 0, record("first"));
    client.commit(0);
    client.write(1, topic, 0, record("second"));

    client.commit(0);
    assertOutOfOrder(() -> client.abort(0));
    assertOutOfOrder(() -> client.write(0, topic, 1, record("late")));
    assertOutOfOrder(() -> client.write(0, untouched, 0, record("late")));
    assertOutOfOrder(() -> client.commit(2));
    assertThat(read(topic)).containsExactly("first");

    client.abort(1);
    client.write(2, topic, 0, record("third"));
    client.abort(1);
    assertOutOfOrder(() -> client.commit(1));
    client.commit(2);
    assertThat(read(topic)).containsExactly("first", "third");
    assertThat(cluster.describe(untouched).get(0).getEndOffset()).isZero();
  }

  @Test
  void oneProducerUnderSeveralTransactionalIdsTearsNoCommit() {
    String one = newTopic(1);
    String two = newTopic(1);
    PlainTransactionalProducer client = PlainTransactionalProducer.claim(cluster, "shared", LONG);
    client.write(0, one, 0, record("a"));
    client.write(0, two, 0, record("a"));

    for (boolean sameCoordinator : List.of(true, false)) {
      String id =
          IntStream.range(0, 1000)
              .mapToObj(n -> "shared-" + n)
              .filter(name -> sameCoordinator == (coordinatorOf(name) == coordinatorOf("shared")))
              .findFirst()
              .orElseThrow();
      PlainTransactionalProducer other =
          new PlainTransactionalProducer(cluster, id, client.producerId()).claim(LONG);
      assertThatThrownBy(() -> other.write(0, one, 0, record("b")))
          .hasMessageContaining("another transactional id");
      other.abort(0);
    }
    client.commit(0);

    assertThat(read(one)).containsExactly("a");
    assertThat(read(two)).containsExactly("a");
  }

  private static int coordinatorOf(String name) {
    return KeyPartitioner.partitionOf(UTF_8.encode(name), Coordination.COORDINATORS);
  }

  @Test
  void aNewProducerFencesTheOldAndAbortsWhatItHadOpen() {
    String topic = newTopic(1);
    PlainTransactionalProducer old = PlainTransactionalProducer.claim(cluster, "fenced", LONG);
    old.write(0, topic, 0, record("zombie"));

    PlainTransactionalProducer successor =
        PlainTransactionalProducer.claim(cluster, "fenced", LONG);
    assertRefused(
        Status.Code.FAILED_PRECONDITION, Reason.REASON_PRODUCER_FENCED, () -> old.commit(0));
    assertRefused(
        Status.Code.FAILED_PRECONDITION,
        Reason.REASON_PRODUCER_FENCED,
        () -> old.write(0, topic, 1, record("more")));
    successor.write(0, topic, 0, record("live"));
    successor.commit(0);

    assertThat(read(topic)).containsExactly("live");
  }

  @Test
  void anAbandonedTransactionTimesOutAndFreesReaders() {
    String topic = newTopic(1);
    PlainTransactionalProducer client =
        PlainTransactionalProducer.claim(cluster, "abandoned", 1000);
    client.write(0, topic, 0, record("abandoned"));
    cluster.log("n1").produce(PlainCalls.batch(topic, "behind").build());

    eventually().untilAsserted(() -> assertThat(read(topic)).containsExactly("behind"));
    assertRefused(
        Status.Code.FAILED_PRECONDITION, Reason.REASON_TRANSACTION_EXPIRED, () -> client.commit(0));
    client.abort(0);
  }

  @Test
  void lookUpsConditionsAndCompactionSeeOnlyWhatIsCommitted() {
    KeyedTopic topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    PlainTransactionalProducer client = PlainTransactionalProducer.claim(cluster, "keyed", LONG);
    topic.put("tea", "1");
    topic.put("tea", "2");
    client.write(0, topic.name(), 0, keyed("tea", "bad"));
    client.write(0, topic.name(), 1, keyed("jam", "bad"));
    assertThat(topic.get("tea").orElseThrow().getOffset()).isEqualTo(1);
    topic
        .log()
        .produce(
            topic
                .batch(keyed("jam", "3"))
                .setCondition(Condition.newBuilder().setKeyAbsent(true))
                .build());
    assertThat(topic.get("jam").orElseThrow().getOffset()).isEqualTo(4);

    topic.compact();
    assertThat(topic.status().getCompaction().getCleanedOffset()).isEqualTo(2);
    client.abort(0);
    topic.compact();

    topic.awaitOnEveryReplica(List.of("1 tea=2", "4 jam=3"));
  }

  @Test
  void aTrimStopsShortOfAnOpenTransactionAndKeepsAnAbortThatItCutsInto() {
    KeyedTopic topic = KeyedTopic.create(cluster);
    PlainTransactionalProducer client = PlainTransactionalProducer.claim(cluster, "trimmed", LONG);
    client.write(0, topic.name(), 0, keyed("a", "bad"));
    client.write(0, topic.name(), 1, keyed("b", "bad"));
    topic.put("c", "good");
    assertThat(refusalOf(() -> topic.trim(1)).getMessage()).contains("a transaction is open");

    client.abort(0);
    topic.trim(1);

    topic.awaitOnEveryReplica(List.of("2 c=good"));
  }

  @Test
  void aCoordinatorThatStopsBeforeTheLastMarkerSendsItAfterARestart() {
    String replicated = newTopic(1);
    cluster.createTopic("lone", 1, 1);
    PlainTransactionalProducer client =
        PlainTransactionalProducer.claim(cluster, "interrupted", LONG);
    client.write(0, replicated, 0, record("a"));
    client.write(0, "lone", 0, record("b"));
    cluster.stop(cluster.awaitLeader("lone", 0));
    eventually()
        .untilAsserted(
            () -> {
              ErrorDetail refusal = refusalOf(() -> client.commit(0));
              assertThat(refusal.getReason()).isEqualTo(Reason.REASON_TRANSACTION_PENDING);
              assertThat(refusal.getOutcome()).isEqualTo(Outcome.OUTCOME_UNKNOWN);
            });

    cluster.stopAll();
    cluster.startAll();

    eventually()
        .ignoreExceptions()
        .untilAsserted(() -> assertThat(read("lone")).containsExactly("b"));
    cluster.awaitInSync(replicated);
    cluster.awaitInSync(Coordination.TOPIC);
    assertThat(read(replicated)).containsExactly("a");
    client.commit(0);
  }

  @Test
  void badInputIsNamed() {
    String topic = newTopic(1);
    PlainTransactionalProducer client = PlainTransactionalProducer.claim(cluster, "input", LONG);
    var claim =
        ClaimTransactionalIdRequest.newBuilder()
            .setTransactionalId("input")
            .setProducerId(client.producerId());
    assertInvalid(
        "transactional id",
        () ->
            client.calls().claimTransactionalId(claim.clone().setTransactionalId("a\nb").build()));
    assertInvalid(
        "timeout_ms",
        () -> client.calls().claimTransactionalId(claim.clone().setTimeoutMs(5).build()));
    assertInvalid(
        "not issued",
        () ->
            client
                .calls()
                .claimTransactionalId(claim.clone().setProducerId(Long.MAX_VALUE).build()));
    assertInvalid(
        "producer",
        () ->
            cluster
                .log("n1")
                .produce(PlainCalls.batch(topic, "x").setTransactionalId("input").build()));
    assertThat(
            refusalOf(
                    () ->
                        cluster
                            .log("n1")
                            .produce(PlainCalls.batch(Coordination.TOPIC, "x").build()))
                .getRetriable())
        .isFalse();
    assertRefused(
        Status.Code.FAILED_PRECONDITION,
        Reason.REASON_PRODUCER_EXPIRED,
        () ->
            new PlainTransactionalProducer(cluster, "unclaimed", client.producerId())
                .write(0, topic, 0, record("x")));
    assertThat(cluster.describe(topic).get(0).getEndOffset()).isZero();
  }

  private static void assertInvalid(String cause, ThrowingCallable call) {
    assertThat(
            assertRefused(Status.Code.INVALID_ARGUMENT, Reason.REASON_INVALID_REQUEST, call)
                .getMessage())
        .contains(cause);
  }

  private static void assertOutOfOrder(ThrowingCallable call) {
    assertRefused(Status.Code.FAILED_PRECONDITION, Reason.REASON_TRANSACTION_OUT_OF_ORDER, call);
  }

  private static List<String> read(String topic) {
    return PlainCalls.values(PlainCalls.readAll(cluster.log(cluster.anyRunning()), topic, 0, ""));
  }
}
