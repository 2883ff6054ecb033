package dev.lockstep.server.listener.kafka;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

/** Kafka's admin client, on the cluster of {@link KafkaAdminTest}. */
abstract class WithKafkaAdmin extends WithKafkaClients {
  static Admin admin;

  @BeforeAll
  static void connect() {
    admin = Admin.create(settingsWith());
  }

  @AfterAll
  static void disconnect() {
    admin.close(Duration.ZERO);
  }

  static KafkaFuture<Void> create(NewTopic topic) {
    return admin.createTopics(List.of(topic)).all();
  }

  static List<Integer> replicasOf(TopicPartition partition) throws Exception {
    return admin
        .describeTopics(List.of(partition.topic()))
        .allTopicNames()
        .get()
        .get(partition.topic())
        .partitions()
        .get(partition.partition())
        .replicas()
        .stream()
        .map(node -> node.id())
        .toList();
  }

  static void assertRefused(KafkaFuture<?> call, Errors error, String cause) {
    assertThatThrownBy(call::get)
        .cause()
        .isInstanceOf(error.exception().getClass())
        .hasMessageContaining(cause);
  }
}
