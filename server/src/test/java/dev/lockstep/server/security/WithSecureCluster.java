package dev.lockstep.server.security;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.PlainCalls.batch;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.client.consumer.RecordReader;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.server.PlainCalls;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** The nodes that {@link AccessTest} has started, with helpers for its cases. */
abstract class WithSecureCluster {
  private static final Duration POLL = Duration.ofMillis(20);

  static SecureCluster cluster;

  void topic(String name, String... values) {
    cluster.nodes.createTopic(name, 1, 3);
    Stream.of(values).forEach(value -> cluster.nodes.log("n1").produce(batch(name, value).build()));
    cluster.nodes.awaitInSync(name);
  }

  List<String> valuesIn(String topic) {
    return PlainCalls.values(PlainCalls.readAll(cluster.nodes.log("n1"), topic, 0, ""));
  }

  static ProducerRecord record(String topic) {
    return ProducerRecord.of(topic, null, "value".getBytes(UTF_8));
  }

  static void awaitRecord(RecordReader reader) {
    eventually().pollInSameThread().until(() -> !reader.poll(POLL).isEmpty());
  }

  AccessControl accessAt(String node) {
    return cluster.nodes.node(node).broker().accessControl();
  }
}
