package dev.lockstep.server.coordinator;

import static dev.lockstep.server.KeyedTopic.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.GroupAdmin;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.consumer.RecordReader;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.OnThreeNodes;
import dev.lockstep.server.PlainCalls;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;

/** A Java client of the three nodes, with helpers for tests. */
abstract class WithClient extends OnThreeNodes {
  static final Duration POLL = Duration.ofMillis(20);

  final Lockstep lockstep =
      Lockstep.builder().servers(cluster.servers()).timeout(LocalCluster.PATIENCE).build();
  final GroupAdmin groups = lockstep.admin().groups();

  @AfterEach
  void close() {
    lockstep.close();
  }

  static ProducerRecord record(String topic, int partition, String value) {
    return ProducerRecord.of(topic, value.getBytes(UTF_8), value.getBytes(UTF_8))
        .withPartition(partition);
  }

  void write(String topic, int partition, String... values) {
    try (Producer producer = lockstep.producer().build()) {
      Stream.of(values)
          .map(value -> producer.send(record(topic, partition, value)))
          .toList()
          .forEach(CompletableFuture::join);
    }
  }

  /** The group is named after the topic. */
  static GroupConsumer join(ConsumerBuilder builder, String topic) {
    GroupConsumer member = builder.buildInGroup(topic);
    member.subscribe(List.of(topic));
    return member;
  }

  static List<String> take(RecordReader reader, int count) {
    var values = new ArrayList<String>();
    eventually()
        .pollInSameThread()
        .until(
            () -> {
              reader.poll(POLL).forEach(record -> values.add(new String(record.value(), UTF_8)));
              return values.size() >= count;
            });
    return values;
  }

  /** Changes the member over to another topic. */
  void giveUp(String topic, GroupConsumer member) {
    member.subscribe(List.of(newTopic(1)));
    eventually()
        .pollInSameThread()
        .until(
            () ->
                member.poll(POLL).isEmpty()
                    && !member.assignment().contains(new TopicPartition(topic, 0)));
  }

  List<String> committedIn(String topic) {
    return PlainCalls.values(PlainCalls.readAll(cluster.log("n1"), topic, 0, ""));
  }

  static void assertFails(Reason reason, ThrowingCallable call) {
    assertThatThrownBy(call)
        .isInstanceOfSatisfying(
            LockstepException.class,
            e -> assertThat(e.reason()).as(e.getMessage()).isEqualTo(reason));
  }
}
