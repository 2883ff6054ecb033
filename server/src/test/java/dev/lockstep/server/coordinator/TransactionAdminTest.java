package dev.lockstep.server.coordinator;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.coordinator.WithClient.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.Record;
import dev.lockstep.client.admin.GroupStatus;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.transactions.TransactionAdmin;
import dev.lockstep.client.transactions.TransactionOverview;
import dev.lockstep.client.transactions.TransactionOverview.State;
import dev.lockstep.client.transactions.TransactionStatus;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

/** An operator finds the transaction that holds readers up, and ends it. */
class TransactionAdminTest extends WithClient {
  private final TransactionAdmin transactions = lockstep.admin().transactions();

  @Test
  void anOpenTransactionIsListedDescribedAndAbortedAndItsProducerGoesOn() {
    String topic = newTopic(3);
    write(topic, 0, "before");
    try (TransactionalProducer producer = lockstep.producer().buildTransactional("hanging")) {
      producer.begin();
      producer.send(record(topic, 0, "open")).join();
      producer.send(record(topic, 2, "open")).join();
      write(topic, 0, "behind");

      TransactionOverview listed = listed("hanging").orElseThrow();
      assertThat(listed.state()).isEqualTo(State.OPEN);
      assertThat(listed.partitions()).isEqualTo(2);
      assertThat(listed.timeout()).isEqualTo(Coordination.DEFAULT_TRANSACTION_TIMEOUT);
      assertThat(listed.age()).isPositive().isLessThan(listed.timeout());
      assertThat(transactions.describe("hanging").orElseThrow().partitions())
          .containsExactly(
              new TransactionStatus.Partition(new TopicPartition(topic, 0), OptionalLong.of(1)),
              new TransactionStatus.Partition(new TopicPartition(topic, 2), OptionalLong.of(0)));

      transactions.abort(listed);
      assertThat(committedIn(topic)).containsExactly("before", "behind");
      assertFails(Reason.TRANSACTION_OUT_OF_ORDER, producer::commit);

      producer.abort();
      producer.begin();
      producer.send(record(topic, 0, "next")).join();
      transactions.abort(listed);
      producer.commit();
      assertThat(committedIn(topic)).containsExactly("before", "behind", "next");
    }
    eventually().until(() -> listed("hanging").isEmpty());
  }

  @Test
  void whatIsCommittedOrHasNotBegunCannotBeAborted() {
    String topic = newTopic(1);
    assertThat(transactions.describe("finished")).isEmpty();
    try (TransactionalProducer producer = lockstep.producer().buildTransactional("finished")) {
      TransactionOverview idle = transactions.describe("finished").orElseThrow().overview();
      assertThat(idle.state()).isEqualTo(State.IDLE);
      assertFails(Reason.TRANSACTION_OUT_OF_ORDER, () -> transactions.abort(idle));

      producer.begin();
      producer.send(record(topic, 0, "kept")).join();
      TransactionOverview open = listed("finished").orElseThrow();
      producer.commit();
      assertFails(Reason.TRANSACTION_OUT_OF_ORDER, () -> transactions.abort(open));
    }
    assertThat(committedIn(topic)).containsExactly("kept");
  }

  @Test
  void theLagOfAGroupCountsTheRecordsBehindATransactionAndNamesIt() {
    String topic = newTopic(2);
    var partition = new TopicPartition(topic, 0);
    write(topic, 0, "read");
    groups.reset("waiting", Map.of(partition, 1L));
    groups.reset("further-back", Map.of(partition, 0L));
    try (TransactionalProducer producer = lockstep.producer().buildTransactional("in-the-way")) {
      producer.begin();
      producer.send(record(topic, 0, "open")).join();
      write(topic, 0, "behind", "it");

      eventually()
          .untilAsserted(
              () -> {
                List<GroupStatus.Partition> partitions = groups.describe("waiting").partitions();
                assertThat(partitions.get(0).endOffset()).hasValue(1);
                assertThat(partitions.get(0).highWatermark()).hasValue(4);
                assertThat(partitions.get(0).lag()).hasValue(3);
                assertThat(partitions.get(0).timeLag())
                    .hasValueSatisfying(lag -> assertThat(lag).isPositive());
                assertThat(partitions.get(0).blockedBy()).contains("in-the-way");
                assertThat(partitions.get(1).timeLag()).contains(Duration.ZERO);
                assertThat(transactions.describe("in-the-way").orElseThrow().blockedGroups())
                    .containsExactly("waiting");
              });
      producer.abort();
    }
  }

  @Test
  void lagInTimeCountsFromTheAppendAndLeavesOutAbortedRecords() {
    String topic = newTopic(2);
    groups.reset(topic, Map.of(new TopicPartition(topic, 0), 0L));
    try (TransactionalProducer producer = lockstep.producer().buildTransactional("undone")) {
      producer.begin();
      producer.send(record(topic, 0, "aborted")).join();
      producer.abort();
    }
    var backdated = Record.newBuilder().setTimestampMs(1000);
    cluster
        .log("n1")
        .produce(PlainCalls.batch(topic).setPartition(1).addRecords(backdated).build());

    eventually()
        .untilAsserted(
            () -> {
              List<GroupStatus.Partition> partitions = groups.describe(topic).partitions();
              assertThat(partitions.get(0).timeLag()).contains(Duration.ZERO);
              assertThat(partitions.get(1).timeLag())
                  .hasValueSatisfying(
                      lag ->
                          assertThat(lag).isBetween(Duration.ofMillis(200), Duration.ofHours(1)));
            });
  }

  private Optional<TransactionOverview> listed(String id) {
    return transactions.list().stream().filter(each -> each.transactionalId().equals(id)).findAny();
  }
}
