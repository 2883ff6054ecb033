package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.DescribeProducersOptions;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.ListGroupsOptions;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.admin.ProducerState;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.admin.TransactionListing;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.GroupType;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What coordinators show of groups and transactions. */
abstract class CoordinatorAdminCases extends WithKafkaAdmin {
  @ParameterizedTest
  @EnumSource(names = {"CLASSIC", "CONSUMER"})
  void aGroupIsShownAndCanBeDeletedOnceItIsEmpty(GroupType type) throws Exception {
    var partition = new TopicPartition(newTopic(1), 0);
    String group = "readers " + type;
    try (KafkaConsumer<String, String> member =
        consumer("group.id", group, "group.protocol", type.name(), "client.id", "reader")) {
      member.subscribe(List.of(partition.topic()));
      await()
          .pollInSameThread()
          .atMost(PATIENCE)
          .until(
              () -> member.poll(Duration.ofMillis(50)).isEmpty() && !member.assignment().isEmpty());
      member.commitSync(Map.of(partition, new OffsetAndMetadata(0)));

      ConsumerGroupDescription described =
          admin.describeConsumerGroups(List.of(group)).all().get().get(group);
      assertThat(described.type()).isEqualTo(type);
      assertThat(described.members())
          .extracting(MemberDescription::clientId, each -> each.assignment().topicPartitions())
          .containsExactly(tuple("reader", Set.of(partition)));
      assertThat(admin.listGroups(new ListGroupsOptions().withTypes(Set.of(type))).all().get())
          .extracting(GroupListing::groupId)
          .containsExactly(group);
      assertRefused(admin.deleteConsumerGroups(List.of(group)).all(), Errors.NON_EMPTY_GROUP, "");
      assertRefused(
          admin.deleteConsumerGroupOffsets(group, Set.of(partition)).all(),
          Errors.GROUP_SUBSCRIBED_TO_TOPIC,
          "");
    }

    admin.deleteConsumerGroupOffsets(group, Set.of(partition)).all().get();
    assertThat(admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get())
        .isEmpty();
    admin.deleteConsumerGroups(List.of(group)).all().get();
    assertRefused(
        admin.describeConsumerGroups(List.of(group)).all(), Errors.GROUP_ID_NOT_FOUND, "");
  }

  @Test
  void anOpenTransactionShowsAtItsCoordinatorAndItsPartition() throws Exception {
    var partition = new TopicPartition(newTopic(1), 0);
    KafkaProducer<String, String> producer = producer("transactional.id", "billing");
    producer.initTransactions();
    producer.beginTransaction();
    var unused = producer.send(new ProducerRecord<>(partition.topic(), "first"));
    producer.commitTransaction();
    producer.beginTransaction();
    producer.send(new ProducerRecord<>(partition.topic(), "second")).get();

    TransactionDescription open =
        admin.describeTransactions(List.of("billing")).description("billing").get();
    assertThat(open.state()).isEqualTo(TransactionState.ONGOING);
    assertThat(open.topicPartitions()).containsExactly(partition);
    assertThat(
            admin
                .describeProducers(List.of(partition))
                .partitionResult(partition)
                .get()
                .activeProducers())
        .extracting(
            ProducerState::producerId,
            ProducerState::producerEpoch,
            ProducerState::currentTransactionStartOffset)
        .containsExactly(tuple(open.producerId(), open.producerEpoch(), OptionalLong.of(1)));
    var atFollower = new DescribeProducersOptions().brokerId(replicasOf(partition).get(1));
    assertThat(
            admin
                .describeProducers(List.of(partition), atFollower)
                .partitionResult(partition)
                .get()
                .activeProducers())
        .allMatch(state -> state.producerId() == open.producerId());
    assertThat(
            admin
                .listTransactions(
                    new ListTransactionsOptions().filterOnTransactionalIdPattern("bill.*"))
                .all()
                .get())
        .containsExactly(
            new TransactionListing("billing", open.producerId(), TransactionState.ONGOING));
    assertThat(
            admin
                .listTransactions(
                    new ListTransactionsOptions().filterStates(List.of(TransactionState.EMPTY)))
                .all()
                .get())
        .isEmpty();
    assertRefused(
        admin.describeTransactions(List.of("unknown")).all(),
        Errors.TRANSACTIONAL_ID_NOT_FOUND,
        "");
  }
}
