package dev.lockstep.server.coordinator;

import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.transactions.TransactionAdmin;
import dev.lockstep.client.transactions.TransactionOverview;
import dev.lockstep.client.transactions.TransactionOverview.State;
import dev.lockstep.client.transactions.TransactionStatus;
import dev.lockstep.wire.Coordination;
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

  private Optional<TransactionOverview> listed(String id) {
    return transactions.list().stream().filter(each -> each.transactionalId().equals(id)).findAny();
  }
}
