package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_EXPIRED;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_FENCED;
import static dev.lockstep.api.v1.Reason.REASON_TRANSACTION_EXPIRED;
import static dev.lockstep.api.v1.Reason.REASON_TRANSACTION_OUT_OF_ORDER;
import static dev.lockstep.api.v1.Reason.REASON_TRANSACTION_PENDING;
import static dev.lockstep.internal.state.EnlistMode.KAFKA_ADD;
import static dev.lockstep.internal.state.EnlistMode.KAFKA_VERIFY;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.Sweep;
import dev.lockstep.wire.Coordination;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A transactional id at its coordinator, under each of Kafka's two protocols. */
class KafkaTransactionsTest {
  private static final String ID = "copier 1";
  private static final int TIMEOUT_MS = 1000;
  private static final Transaction FIRST = producer(1, 0);

  enum Protocol {
    OLDER,
    KIP_890
  }

  @AutoClose private final StoredCoordinator coordinator = new StoredCoordinator();

  @BeforeEach
  void claimTheId() {
    assertThat(next(claim(1, 0))).isEqualTo(FIRST);
  }

  @Test
  void theOlderProtocolKeepsOneEpochForTransactionsOfDifferentNumbers() {
    for (int number = 0; number < 3; number++) {
      assertThat(numberOf(enlist(FIRST, KAFKA_ADD, 0))).isEqualTo(number);
      assertThat(next(commit(FIRST, Protocol.OLDER))).isEqualTo(FIRST);
      coordinator.assertRefuses(enlist(FIRST, KAFKA_ADD, 0), REASON_TRANSACTION_PENDING);
      assertThat(finish().getEpoch()).isEqualTo(number);
    }
  }

  @Test
  void underTheOlderProtocolAWriteNeitherAddsAPartitionNorOpensATransaction() {
    coordinator.assertRefuses(enlist(FIRST, KAFKA_VERIFY, 0), REASON_TRANSACTION_OUT_OF_ORDER);
    coordinator.accept(enlist(FIRST, KAFKA_ADD, 0));
    coordinator.accept(enlist(FIRST, KAFKA_VERIFY, 0));
    coordinator.assertRefuses(enlist(FIRST, KAFKA_VERIFY, 1), REASON_TRANSACTION_OUT_OF_ORDER);
    coordinator.accept(abort(FIRST, Protocol.OLDER));
    finish();

    coordinator.assertRefuses(enlist(FIRST, KAFKA_VERIFY, 0), REASON_TRANSACTION_OUT_OF_ORDER);
  }

  @Test
  void underKip890ADelayedRequestDoesNotReachTheNextTransaction() {
    coordinator.accept(enlist(FIRST, KAFKA_ADD, 0));
    Transaction second = next(commit(FIRST, Protocol.KIP_890));
    finish();
    coordinator.accept(enlist(second, KAFKA_ADD, 0));

    coordinator.assertRefuses(enlist(FIRST, KAFKA_ADD, 0), REASON_PRODUCER_FENCED);
    assertThat(next(commit(FIRST, Protocol.KIP_890))).isEqualTo(second).isEqualTo(producer(1, 1));
    assertThat(coordinator.state().endingOf(ID)).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void aDecisionCanBeRepeatedButNotReversed(Protocol protocol) {
    coordinator.assertRefuses(commit(FIRST, protocol), REASON_TRANSACTION_OUT_OF_ORDER);
    coordinator.accept(enlist(FIRST, KAFKA_ADD, 0));
    Transaction after = next(commit(FIRST, protocol));
    assertThat(next(commit(FIRST, protocol))).isEqualTo(after);
    assertThat(finish().getFate()).isEqualTo(Fate.FATE_COMMITTED);
    coordinator.reload();

    assertThat(next(commit(FIRST, protocol))).isEqualTo(after);
    coordinator.assertRefuses(abort(FIRST, protocol), REASON_TRANSACTION_OUT_OF_ORDER);
  }

  @ParameterizedTest
  @EnumSource
  void theRestOfATransactionThatTimedOutCannotBeCommitted(Protocol protocol) {
    coordinator.accept(enlist(FIRST, KAFKA_ADD, 0));
    coordinator.advance(TIMEOUT_MS + 1);
    coordinator.accept(Coordinate.newBuilder().setSweep(Sweep.getDefaultInstance()));
    assertThat(finish().getFate()).isEqualTo(Fate.FATE_EXPIRED);

    coordinator.assertRefuses(enlist(FIRST, KAFKA_ADD, 1), REASON_PRODUCER_FENCED);
    coordinator.assertRefuses(
        commit(FIRST, protocol),
        protocol == Protocol.OLDER ? REASON_PRODUCER_FENCED : REASON_TRANSACTION_EXPIRED);
    coordinator.accept(enlist(next(claim(2, 1)), KAFKA_ADD, 1));
  }

  @Test
  void underKip890AnAbortAlwaysGivesAnEpochToGoOnWith() {
    Transaction afterEmpty = next(abort(FIRST, Protocol.KIP_890));
    coordinator.accept(enlist(afterEmpty, KAFKA_ADD, 0));
    coordinator.advance(TIMEOUT_MS + 1);

    assertThat(next(abort(afterEmpty, Protocol.KIP_890))).isEqualTo(producer(1, 2));
    assertThat(finish().getFate()).isEqualTo(Fate.FATE_EXPIRED);
  }

  @ParameterizedTest
  @EnumSource
  void aLaterProducerAbortsWhatAnEarlierLeftOpenAndFencesItForGood(Protocol protocol) {
    coordinator.accept(enlist(FIRST, KAFKA_ADD, 0));
    assertThat(next(claim(2, 0))).isEqualTo(producer(2, 0));
    assertThat(finish().getFate()).isEqualTo(Fate.FATE_FENCED);

    coordinator.assertRefuses(enlist(FIRST, KAFKA_ADD, 0), REASON_PRODUCER_FENCED);
    coordinator.assertRefuses(commit(FIRST, protocol), REASON_PRODUCER_FENCED);
    coordinator.assertRefuses(abort(FIRST, protocol), REASON_PRODUCER_FENCED);
    coordinator.assertRefuses(claim(3, 1), REASON_PRODUCER_FENCED);
    coordinator.assertRefuses(abort(producer(3, 0), protocol), REASON_PRODUCER_EXPIRED);
  }

  @Test
  void aRepeatedRequestToStartAfreshGetsTheSameProducerAndEndsNothing() {
    Transaction fresh = next(claim(2, 1));
    coordinator.accept(enlist(fresh, KAFKA_ADD, 0));

    assertThat(next(claim(3, 1))).isEqualTo(fresh);

    coordinator.accept(commit(fresh, Protocol.OLDER));
    assertThat(finish().getFate()).isEqualTo(Fate.FATE_COMMITTED);
    coordinator.accept(claim(4, 0));
    coordinator.assertRefuses(claim(5, 1), REASON_PRODUCER_FENCED);
  }

  @Test
  void aDecisionRepeatedAfterTheEpochsRanOutNamesTheNewProducer() {
    coordinator.accept(enlist(FIRST, KAFKA_ADD, 0));
    coordinator.accept(commit(FIRST, Protocol.KIP_890));
    // The broker claims so once the epoch is at its last.
    coordinator.accept(claim(2, 1));

    assertThat(next(commit(FIRST, Protocol.KIP_890))).isEqualTo(producer(2, 0));
    assertThat(finish().getFate()).isEqualTo(Fate.FATE_COMMITTED);
  }

  /** As the coordinator's leader does once every participant has the marker that it returns. */
  private Marker finish() {
    Marker marker = coordinator.state().endingOf(ID).orElseThrow().getMarker();
    coordinator.accept(
        Coordinate.newBuilder().setFinish(producer(marker.getProducerId(), marker.getEpoch())));
    return marker;
  }

  @Test
  void aTransactionAtTheLimitOfPartitionsEndsInEachAndLeavesNoneToTheNext() {
    int limit = Coordination.MAX_PARTITIONS_PER_TRANSACTION;
    coordinator.acceptAll(
        IntStream.range(0, limit).mapToObj(each -> enlist(FIRST, KAFKA_ADD, each)));
    coordinator.assertRefuses(enlist(FIRST, KAFKA_ADD, limit), Reason.REASON_TOO_LARGE);
    coordinator.reload();
    coordinator.accept(enlist(FIRST, KAFKA_VERIFY, limit - 1));

    coordinator.accept(commit(FIRST, Protocol.OLDER));

    assertThat(Set.copyOf(coordinator.state().endingOf(ID).orElseThrow().getParticipantsList()))
        .hasSize(limit);
    finish();
    coordinator.accept(enlist(FIRST, KAFKA_ADD, 0));
    coordinator.assertRefuses(
        enlist(FIRST, KAFKA_VERIFY, limit - 1), REASON_TRANSACTION_OUT_OF_ORDER);
  }

  private Transaction next(Coordinate.Builder operation) {
    return coordinator.accept(operation).getNextEpoch();
  }

  private int numberOf(Coordinate.Builder enlist) {
    return coordinator.accept(enlist).getEnlistment().getTransactionNumber();
  }

  private static Coordinate.Builder claim(long producerId, long replaces) {
    Coordinate.Builder operation = Coordinate.newBuilder();
    operation
        .getKafkaClaimBuilder()
        .setTransactionalId(ID)
        .setProducerId(producerId)
        .setReplacesProducerId(replaces)
        .setTimeoutMs(TIMEOUT_MS);
    return operation;
  }

  private static Coordinate.Builder enlist(Transaction producer, EnlistMode mode, int partition) {
    Coordinate.Builder operation = Coordinate.newBuilder();
    var enlist = operation.getEnlistBuilder().setTransaction(producer).setMode(mode);
    enlist.getParticipantBuilder().setTopic("orders").setPartition(partition);
    return operation;
  }

  private static Coordinate.Builder commit(Transaction producer, Protocol protocol) {
    Coordinate.Builder operation = abort(producer, protocol);
    operation.getKafkaEndBuilder().setCommit(true);
    return operation;
  }

  private static Coordinate.Builder abort(Transaction producer, Protocol protocol) {
    Coordinate.Builder operation = Coordinate.newBuilder();
    operation
        .getKafkaEndBuilder()
        .setTransaction(producer)
        .setBumpsEpoch(protocol == Protocol.KIP_890);
    return operation;
  }

  private static Transaction producer(long id, int epoch) {
    return Transaction.newBuilder()
        .setTransactionalId(ID)
        .setProducerId(id)
        .setEpoch(epoch)
        .build();
  }
}
