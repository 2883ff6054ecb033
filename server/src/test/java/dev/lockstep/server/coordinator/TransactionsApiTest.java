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
    PlainHolder holder = PlainHolder.claim(cluster, "both", LONG);
    holder.write(0, one, 0, record("a"));
    holder.write(0, two, 0, record("b"));
    cluster.log("n2").produce(PlainCalls.batch(one, "plain").build());
    assertThat(read(one)).isEmpty();

    holder.commit(0);
    assertThat(read(one)).containsExactly("a", "plain");
    assertThat(read(two)).containsExactly("b");

    holder.write(1, one, 0, record("aborted"));
    holder.abort(1);
    assertThat(read(one)).containsExactly("a", "plain");
    var everything = PlainCalls.fetch(one, 0, 0).setIsolation(Isolation.ISOLATION_UNCOMMITTED);
    assertThat(PlainCalls.values(cluster.log("n3").fetch(everything.build()).getRecordsList()))
        .containsExactly("a", "plain", "aborted");
  }

  @Test
  void aDelayedWriteCommitOrAbortNeverTouchesALaterTransaction() {
    String topic = newTopic(1);
    String untouched = newTopic(1);
    PlainHolder holder = PlainHolder.claim(cluster, "delayed", LONG);
    holder.write(0, topic, 0, record("first"));
    holder.commit(0);
    holder.write(1, topic, 0, record("second"));

    holder.commit(0);
    assertOutOfOrder(() -> holder.abort(0));
    assertOutOfOrder(() -> holder.write(0, topic, 1, record("late")));
    assertOutOfOrder(() -> holder.write(0, untouched, 0, record("late")));
    assertOutOfOrder(() -> holder.commit(2));
    assertThat(read(topic)).containsExactly("first");

    holder.abort(1);
    holder.write(2, topic, 0, record("third"));
    holder.abort(1);
    assertOutOfOrder(() -> holder.commit(1));
    holder.commit(2);
    assertThat(read(topic)).containsExactly("first", "third");
    assertThat(cluster.describe(untouched).get(0).getEndOffset()).isZero();
  }

  @Test
  void oneProducerUnderSeveralTransactionalIdsTearsNoCommit() {
    String one = newTopic(1);
    String two = newTopic(1);
    PlainHolder holder = PlainHolder.claim(cluster, "shared", LONG);
    holder.write(0, one, 0, record("a"));
    holder.write(0, two, 0, record("a"));

    for (boolean sameCoordinator : List.of(true, false)) {
      String id =
          IntStream.range(0, 1000)
              .mapToObj(n -> "shared-" + n)
              .filter(name -> sameCoordinator == (coordinatorOf(name) == coordinatorOf("shared")))
              .findFirst()
              .orElseThrow();
      PlainHolder other = new PlainHolder(cluster, id, holder.producerId()).claim(LONG);
      assertThatThrownBy(() -> other.write(0, one, 0, record("b")))
          .hasMessageContaining("another transactional id");
      other.abort(0);
    }
    holder.commit(0);

    assertThat(read(one)).containsExactly("a");
    assertThat(read(two)).containsExactly("a");
  }

  private static int coordinatorOf(String name) {
    return KeyPartitioner.partitionOf(UTF_8.encode(name), Coordination.COORDINATORS);
  }

  @Test
  void aNewHolderFencesTheOldAndAbortsWhatItHadOpen() {
    String topic = newTopic(1);
    PlainHolder old = PlainHolder.claim(cluster, "fenced", LONG);
    old.write(0, topic, 0, record("zombie"));

    PlainHolder successor = PlainHolder.claim(cluster, "fenced", LONG);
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
    PlainHolder holder = PlainHolder.claim(cluster, "abandoned", 1000);
    holder.write(0, topic, 0, record("abandoned"));
    cluster.log("n1").produce(PlainCalls.batch(topic, "behind").build());

    eventually().untilAsserted(() -> assertThat(read(topic)).containsExactly("behind"));
    assertRefused(
        Status.Code.FAILED_PRECONDITION, Reason.REASON_TRANSACTION_EXPIRED, () -> holder.commit(0));
    holder.abort(0);
  }

  @Test
  void lookUpsConditionsAndCompactionSeeOnlyWhatIsCommitted() {
    KeyedTopic topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    PlainHolder holder = PlainHolder.claim(cluster, "keyed", LONG);
    topic.put("tea", "1");
    topic.put("tea", "2");
    holder.write(0, topic.name(), 0, keyed("tea", "bad"));
    holder.write(0, topic.name(), 1, keyed("jam", "bad"));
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
    holder.abort(0);
    topic.compact();

    topic.awaitOnEveryReplica(List.of("1 tea=2", "4 jam=3"));
  }

  @Test
  void aTrimStopsShortOfAnOpenTransactionAndKeepsAnAbortThatItCutsInto() {
    KeyedTopic topic = KeyedTopic.create(cluster);
    PlainHolder holder = PlainHolder.claim(cluster, "trimmed", LONG);
    holder.write(0, topic.name(), 0, keyed("a", "bad"));
    holder.write(0, topic.name(), 1, keyed("b", "bad"));
    topic.put("c", "good");
    assertThat(refusalOf(() -> topic.trim(1)).getMessage()).contains("a transaction is open");

    holder.abort(0);
    topic.trim(1);

    topic.awaitOnEveryReplica(List.of("2 c=good"));
  }

  @Test
  void aCoordinatorThatStopsBeforeTheLastMarkerFinishesTheJobUnasked() {
    String replicated = newTopic(1);
    cluster.createTopic("lone", 1, 1);
    PlainHolder holder = PlainHolder.claim(cluster, "interrupted", LONG);
    holder.write(0, replicated, 0, record("a"));
    holder.write(0, "lone", 0, record("b"));
    cluster.stop(cluster.awaitLeader("lone", 0));
    eventually()
        .untilAsserted(
            () -> {
              ErrorDetail refusal = refusalOf(() -> holder.commit(0));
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
    holder.commit(0);
  }

  @Test
  void badInputIsNamed() {
    String topic = newTopic(1);
    PlainHolder holder = PlainHolder.claim(cluster, "input", LONG);
    var claim =
        ClaimTransactionalIdRequest.newBuilder()
            .setTransactionalId("input")
            .setProducerId(holder.producerId());
    assertInvalid(
        "transactional id",
        () -> holder.calls().claimTransactionalId(claim.clone().setTransactionalId("a b").build()));
    assertInvalid(
        "timeout_ms",
        () -> holder.calls().claimTransactionalId(claim.clone().setTimeoutMs(5).build()));
    assertInvalid(
        "not issued",
        () ->
            holder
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
            new PlainHolder(cluster, "unclaimed", holder.producerId())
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
