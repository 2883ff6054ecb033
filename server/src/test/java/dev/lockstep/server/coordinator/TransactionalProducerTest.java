package dev.lockstep.server.coordinator;

import static dev.lockstep.server.KeyedTopic.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.consumer.GroupOffsets;
import dev.lockstep.client.consumer.TableView;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Transactions through the Java client. */
class TransactionalProducerTest extends WithClient {
  @Test
  void transactionsFollowOneAnotherAndAnAbortTakesRecordsStillOnTheirWay() {
    String topic = newTopic(1);
    var expected = new ArrayList<String>();
    try (TransactionalProducer producer =
        lockstep.producer().maxBatchBytes(1).buildTransactional(topic)) {
      for (int transaction = 0; transaction < 20; transaction++) {
        producer.begin();
        var sent = new ArrayList<String>();
        for (int i = 0; i < transaction; i++) {
          sent.add(transaction + "/" + i);
          producer.send(record(topic, 0, transaction + "/" + i));
        }
        if (transaction % 3 == 2) {
          producer.abort();
        } else {
          producer.commit();
          expected.addAll(sent);
          assertThat(committedIn(topic)).isEqualTo(expected);
        }
      }
    }
  }

  @Test
  void oneRefusedRecordFailsTheCommitThoughNobodyWatchedIt() {
    String topic = newTopic(1);
    KeyedTopic keyed = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    try (TransactionalProducer producer = lockstep.producer().buildTransactional(topic)) {
      producer.begin();
      producer.send(record(topic, 0, "half"));
      producer.send(ProducerRecord.of(keyed.name(), null, new byte[1])).cancel(false);
      producer.send(record(keyed.name(), 0, "behind"));
      assertNotCommitted(Reason.KEY_REQUIRED, producer);
      assertFails(Reason.TRANSACTION_OUT_OF_ORDER, producer::begin);

      producer.abort();
      producer.begin();
      producer.send(record(topic, 0, "whole"));
      producer.send(record(keyed.name(), 0, "whole"));
      producer.commit();
    }
    assertThat(committedIn(topic)).containsExactly("whole");
    assertThat(committedIn(keyed.name())).containsExactly("whole");
  }

  @Test
  void fencingExpiryAndCallsOutOfOrderEachHaveTheirOwnReason() {
    String topic = newTopic(1);
    try (TransactionalProducer producer =
        lockstep.producer().transactionTimeout(Duration.ofSeconds(1)).buildTransactional(topic)) {
      assertFails(Reason.TRANSACTION_OUT_OF_ORDER, producer::commit);
      assertFails(Reason.TRANSACTION_OUT_OF_ORDER, () -> producer.send(record(topic, 0, "early")));

      producer.begin();
      producer.send(record(topic, 0, "slow")).join();
      write(topic, 0, "behind");
      eventually().until(() -> committedIn(topic).equals(List.of("behind")));
      assertNotCommitted(Reason.TRANSACTION_EXPIRED, producer);
      producer.abort();

      producer.begin();
      lockstep.producer().buildTransactional(topic).close();
      producer.send(record(topic, 0, "zombie"));
      assertNotCommitted(Reason.PRODUCER_FENCED, producer);
      assertFails(Reason.PRODUCER_FENCED, producer::abort);
    }
    assertThat(committedIn(topic)).containsExactly("behind");
  }

  @Test
  void aCommitOfUnknownOutcomeSaysSoAndCanBeRepeated() {
    cluster.createTopic("lone", 1, 1);
    lockstep.producer().buildTransactional("founder").close();
    try (Lockstep impatient =
            Lockstep.builder().servers(cluster.servers()).timeout(Duration.ofSeconds(5)).build();
        TransactionalProducer producer = impatient.producer().buildTransactional("doubt")) {
      producer.begin();
      producer.send(record("lone", 0, "once")).join();
      cluster.stop(cluster.awaitLeader("lone", 0));

      assertThatThrownBy(producer::commit)
          .isInstanceOfSatisfying(
              WriteException.class, e -> assertThat(e.outcome()).isEqualTo(Outcome.UNKNOWN));
      assertFails(Reason.TRANSACTION_OUT_OF_ORDER, producer::abort);
      cluster.startAll().awaitInSync("lone");
      cluster.awaitInSync(Coordination.TOPIC);
      producer.commit();
    }
    assertThat(committedIn("lone")).containsExactly("once");
  }

  @Test
  void offsetsCountWithTheirTransactionAndTheNextOwnerWaitsForIt() {
    String topic = newTopic(1);
    write(topic, 0, "a");
    try (TransactionalProducer producer = lockstep.producer().buildTransactional(topic)) {
      try (GroupConsumer member = join(lockstep.consumer().commitManually(), topic)) {
        take(member, 1);
        producer.begin();
        producer.addOffsets(member.offsets());
        producer.abort();
        assertThat(groups.offsets(topic)).isEmpty();

        member.rewind();
        assertThat(take(member, 1)).containsExactly("a");
        producer.begin();
        producer.addOffsets(member.offsets());
      }
      write(topic, 0, "b");
      try (GroupConsumer successor = join(lockstep.consumer(), topic)) {
        eventually().until(() -> groups.describe(topic).partitions().get(0).owner().isPresent());
        assertThat(successor.poll(Duration.ofSeconds(1))).isEmpty();
        producer.commit();
        assertThat(take(successor, 1)).containsExactly("b");
      }
    }
  }

  @Test
  void aMemberOffersItsOffsetsUntilATransactionHasCommittedThem() {
    String topic = newTopic(1);
    write(topic, 0, "a");
    try (TransactionalProducer producer = lockstep.producer().buildTransactional(topic);
        GroupConsumer member = join(lockstep.consumer().commitManually(), topic)) {
      take(member, 1);
      producer.begin();
      producer.addOffsets(member.offsets());
      producer.abort();

      producer.begin();
      assertThat(member.offsets().positions().values()).containsExactly(1L);
      producer.addOffsets(member.offsets());
      producer.commit();

      assertThat(groups.offsets(topic).values()).containsExactly(1L);
      assertThat(member.offsets().positions()).isEmpty();
    }
  }

  @Test
  void aPartitionLostWhileItsOffsetIsInATransactionFailsNoLaterCommit() {
    String topic = newTopic(1);
    write(topic, 0, "a");
    try (TransactionalProducer producer = lockstep.producer().buildTransactional(topic);
        GroupConsumer member = join(lockstep.consumer().commitManually(), topic)) {
      take(member, 1);
      producer.begin();
      producer.addOffsets(member.offsets());
      giveUp(topic, member);
      producer.commit();

      assertThat(groups.offsets(topic).values()).containsExactly(1L);
      assertThat(member.offsets().positions()).isEmpty();
    }
  }

  @Test
  void theOffsetsOfAMemberThatHasLeftFailTheTransaction() {
    String topic = newTopic(1);
    String output = newTopic(1);
    write(topic, 0, "a");
    GroupOffsets offsets;
    try (GroupConsumer member = join(lockstep.consumer().commitManually(), topic)) {
      take(member, 1);
      offsets = member.offsets();
    }
    try (TransactionalProducer producer = lockstep.producer().buildTransactional(topic)) {
      producer.begin();
      producer.send(record(output, 0, "a"));
      assertFails(Reason.NOT_OWNER, () -> producer.addOffsets(offsets));
      assertNotCommitted(Reason.NOT_OWNER, producer);
    }
    assertThat(committedIn(output)).isEmpty();
  }

  @Test
  void aTableViewShowsNothingUncommitted() {
    KeyedTopic topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    topic.put("tea", "1");
    try (TransactionalProducer producer = lockstep.producer().buildTransactional(topic.name());
        TableView view = lockstep.consumer().buildTableView(topic.name())) {
      producer.begin();
      producer.send(record(topic.name(), 0, "tea")).join();
      view.awaitCaughtUp(LocalCluster.PATIENCE);
      producer.abort();
      topic.put("jam", "2");
      view.awaitCaughtUp(LocalCluster.PATIENCE);

      assertThat(view.get("tea".getBytes(UTF_8)).orElseThrow().offset()).isZero();
      assertThat(view.get("jam".getBytes(UTF_8))).isPresent();
    }
  }

  private static void assertNotCommitted(Reason reason, TransactionalProducer producer) {
    assertThatThrownBy(producer::commit)
        .isInstanceOfSatisfying(
            WriteException.class,
            e ->
                assertThat(List.of(e.reason(), e.outcome()))
                    .as(e.getMessage())
                    .containsExactly(reason, Outcome.NOT_WRITTEN));
  }
}
