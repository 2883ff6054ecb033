package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_CONDITION_FAILED;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_WRONG_CLEANUP_POLICY;
import static dev.lockstep.server.KeyedTopic.keyed;
import static io.grpc.Status.Code.FAILED_PRECONDITION;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.OnThreeNodes;
import dev.lockstep.wire.GrpcErrors;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ConditionsTest extends OnThreeNodes {
  private static final Condition ABSENT = Condition.newBuilder().setKeyAbsent(true).build();

  @Test
  void ofRacingWritersExactlyOneWinsEachTime() {
    var topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    var log = LogGrpc.newFutureStub(cluster.channel(topic.leader()));
    for (long round = 0; round < 30; round++) {
      Condition condition =
          round == 0
              ? ABSENT
              : round % 2 == 0 ? Condition.newBuilder().setEndOffset(round).build() : at(round - 1);
      var racers =
          IntStream.range(0, 8)
              .mapToObj(
                  i ->
                      log.produce(
                          topic.batch(keyed("K", "racer " + i)).setCondition(condition).build()))
              .toList();

      List<Reason> refusals =
          racers.stream()
              .map(racer -> catchThrowable(racer::get))
              .filter(Objects::nonNull)
              .map(failure -> GrpcErrors.detailOf(failure).orElseThrow().getReason())
              .toList();

      assertThat(refusals).hasSize(7).containsOnly(REASON_CONDITION_FAILED);
      assertThat(topic.get("K").orElseThrow().getOffset()).isEqualTo(round);
    }
  }

  @Test
  void aDeletedKeyIsAbsentAndARefusalGivesTheCurrentState() {
    var topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    long offset = topic.put("K", "V");

    ErrorDetail present =
        assertRefused(FAILED_PRECONDITION, REASON_CONDITION_FAILED, () -> putIf(topic, ABSENT));
    assertThat(present.getKeyOffset()).isEqualTo(offset);
    assertThat(present.getEndOffset()).isEqualTo(offset + 1);
    assertThat(present.getOutcome()).isEqualTo(OUTCOME_NOT_WRITTEN);

    long tombstone = topic.put("K", null);
    assertThat(topic.get("K")).isEmpty();
    assertThat(
            assertRefused(
                    FAILED_PRECONDITION, REASON_CONDITION_FAILED, () -> putIf(topic, at(tombstone)))
                .hasKeyOffset())
        .isFalse();
    assertThat(putIf(topic, ABSENT).getBaseOffset()).isEqualTo(tombstone + 1);
  }

  @Test
  void aRetryOfTheWinnerIsADuplicateNotALoser() {
    var topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    long id =
        topic.log().registerProducer(RegisterProducerRequest.getDefaultInstance()).getProducerId();
    ProduceRequest request =
        topic
            .batch(keyed("K", "V"))
            .setPartition(0)
            .setCondition(ABSENT)
            .setProducer(ProducerSequence.newBuilder().setProducerId(id))
            .build();
    topic.log().produce(request);

    assertThat(topic.log().produce(request).getDuplicate()).isTrue();
  }

  @Test
  void aConditionThatCannotBeJudgedIsRefused() {
    var topic = KeyedTopic.create(cluster);

    assertRefused(FAILED_PRECONDITION, REASON_WRONG_CLEANUP_POLICY, () -> putIf(topic, ABSENT));
    for (Condition bad :
        List.of(
            Condition.getDefaultInstance(),
            at(-1),
            Condition.newBuilder().setKeyAbsent(false).build())) {
      assertRefused(INVALID_ARGUMENT, REASON_INVALID_REQUEST, () -> putIf(topic, bad));
    }
    assertRefused(
        INVALID_ARGUMENT,
        REASON_INVALID_REQUEST,
        () ->
            topic
                .log()
                .produce(
                    topic.batch(keyed("K", "a"), keyed("K", "b")).setCondition(ABSENT).build()));
    assertThat(topic.status().getEndOffset()).isZero();
  }

  private static Condition at(long offset) {
    return Condition.newBuilder().setKeyOffset(offset).build();
  }

  private static ProduceResponse putIf(KeyedTopic topic, Condition condition) {
    return topic.log().produce(topic.batch(keyed("K", "next")).setCondition(condition).build());
  }
}
