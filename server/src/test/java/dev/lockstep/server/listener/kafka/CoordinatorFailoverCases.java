package dev.lockstep.server.listener.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.server.KeyedTopic;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.junit.jupiter.api.Test;

/** Groups whose coordinator stops. */
abstract class CoordinatorFailoverCases extends WithKafkaMembers {
  @Test
  void whenTheirNodeStopsEachRecordIsStoredAndReadOnceAndNoGroupRebalances() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    String classicGroup = topic.name();
    String node = coordinatorOf(CoordinatorType.GROUP, classicGroup);
    String modernGroup = groupAt(node);
    topic.moveLeaderTo(node);
    new Member(classicGroup, CLASSIC).reading(topic.name());
    new Member(modernGroup, KIP_848).reading(topic.name());
    pollUntil(() -> members.stream().allMatch(member -> !member.owned.isEmpty()));
    var identities = members.stream().map(member -> member.consumer.groupMetadata()).toList();
    KafkaProducer<String, String> producer = producer("batch.size", "0");
    List<String> values = IntStream.range(0, 2000).mapToObj(String::valueOf).toList();
    List<Future<RecordMetadata>> sent =
        values.stream()
            .map(value -> producer.send(new ProducerRecord<>(topic.name(), value)))
            .toList();
    sent.get(10).get();

    cluster.stop(node);

    pollUntil(() -> members.stream().allMatch(member -> member.values.size() >= values.size()));
    assertThat(sent.get(values.size() - 1).get().offset()).isEqualTo(values.size() - 1);
    for (Member member : members) {
      member.consumer.commitSync();
      assertThat(member.values).isEqualTo(values);
      assertThat(member.revoked).isEmpty();
      assertThat(member.consumer.groupMetadata()).isIn(identities);
    }
  }

  private String groupAt(String node) throws Exception {
    for (int number = 0; number < 1000; number++) {
      if (coordinatorOf(CoordinatorType.GROUP, "group-" + number).equals(node)) {
        return "group-" + number;
      }
    }
    throw new AssertionError(node + " coordinates no group");
  }
}
