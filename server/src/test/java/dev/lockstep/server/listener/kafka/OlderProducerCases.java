package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.KafkaEnd;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.junit.jupiter.api.Test;

/** Transactions of producers that keep their epoch from one to the next. */
abstract class OlderProducerCases extends WithKafkaBatches {
  private static final String[] COMMITTED = {"isolation.level", "read_committed"};

  @Test
  void anOlderProducerRunsManyTransactionsInOneEpoch() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    OlderProducer producer = olderProducer(topic, 60_000);
    assertThat(producer.send(0, "not added")).isEqualTo(Errors.TRANSACTION_ABORTABLE);
    assertThat(
            List.of(
                producer.addPartition(),
                producer.send(0, "aborted"),
                producer.abort(),
                producer.addPartition(),
                producer.send(1, "kept"),
                producer.send(1, "kept"),
                producer.commit(),
                producer.commit()))
        .containsOnly(Errors.NONE);
    assertThat(producer.send(2, "late")).isEqualTo(Errors.TRANSACTION_ABORTABLE);
    assertThat(List.of(producer.addPartition(), producer.send(2, "left open")))
        .containsOnly(Errors.NONE);

    OlderProducer successor = olderProducer(topic, 60_000);

    assertThat(producer.send(3, "zombie")).isEqualTo(Errors.INVALID_PRODUCER_EPOCH);
    assertThat(producer.commit()).isEqualTo(Errors.PRODUCER_FENCED);
    assertThat(List.of(successor.addPartition(), successor.send(0, "next"), successor.commit()))
        .containsOnly(Errors.NONE);
    assertThat(linesOf(topic, COMMITTED)).containsExactly("1 null=kept", "3 null=next");
  }

  @Test
  void anOlderProducerCannotCommitTheRestOfATransactionThatTimedOut() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    OlderProducer producer = olderProducer(topic, 500);
    assertThat(producer.addPartition()).isEqualTo(Errors.NONE);

    eventually().until(() -> producer.addPartition() == Errors.PRODUCER_FENCED);

    assertThat(producer.send(0, "the rest")).isEqualTo(Errors.INVALID_PRODUCER_EPOCH);
    assertThat(producer.commit()).isEqualTo(Errors.PRODUCER_FENCED);
  }

  @Test
  void aProducerWhoseEpochsRunOutIsGivenANewId() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    OlderProducer producer = olderProducer(topic, 60_000);
    short last = Short.MAX_VALUE - 2;
    abortUpTo(last, producer);
    var abort =
        new EndTxnRequestData()
            .setTransactionalId(topic.name())
            .setProducerId(producer.producerId())
            .setProducerEpoch(last);

    EndTxnResponseData next = producer.coordinator().call(abort, 5, EndTxnResponseData.class);

    assertThat(next.producerId()).isGreaterThan(producer.producerId());
    assertThat(next.producerEpoch()).isZero();
    assertThat(producer.coordinator().call(abort, 5, EndTxnResponseData.class)).isEqualTo(next);
  }

  /** Not through the listener, which would take one request at a time. */
  private void abortUpTo(int epoch, OlderProducer producer) throws IOException {
    String id = producer.topic();
    ActiveCoordinator coordinator =
        cluster
            .node(coordinatorOf(CoordinatorType.TRANSACTION, id))
            .broker()
            .kafkaTransactions()
            .coordinators()
            .leading()
            .stream()
            .filter(each -> each.state().holder(id).isPresent())
            .findAny()
            .orElseThrow();
    var aborts = new CompletableFuture<?>[epoch];
    for (int each = 0; each < epoch; each++) {
      var abort = KafkaEnd.newBuilder().setBumpsEpoch(true);
      abort
          .getTransactionBuilder()
          .setTransactionalId(id)
          .setProducerId(producer.producerId())
          .setEpoch(each);
      aborts[each] = coordinator.commit(Coordinate.newBuilder().setKafkaEnd(abort));
    }
    CompletableFuture.allOf(aborts).join();
  }

  private OlderProducer olderProducer(KeyedTopic topic, int timeoutMs) throws IOException {
    return OlderProducer.start(
        connectTo(coordinatorOf(CoordinatorType.TRANSACTION, topic.name())),
        connectTo(topic.leader()),
        topic.name(),
        timeoutMs);
  }
}
