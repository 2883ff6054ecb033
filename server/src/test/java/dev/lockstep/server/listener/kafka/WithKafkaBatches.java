package dev.lockstep.server.listener.kafka;

import dev.lockstep.server.KeyedTopic;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Writes and reads Kafka's batches on the cluster of {@link KafkaRecordsTest}. */
abstract class WithKafkaBatches extends WithKafkaClients {
  /** Each is "key=value", or "key" for a tombstone. */
  void sendAsOneBatch(KeyedTopic topic, String... pairs) throws Exception {
    var records = new ArrayList<ProducerRecord<String, String>>();
    for (String pair : pairs) {
      String[] parts = pair.split("=", 2);
      records.add(new ProducerRecord<>(topic.name(), parts[0], parts.length > 1 ? parts[1] : null));
    }
    sendAsOneBatch(records);
  }

  void sendAsOneBatch(List<ProducerRecord<String, String>> records) throws Exception {
    KafkaProducer<String, String> producer =
        producer("linger.ms", "60000", "compression.type", "lz4");
    var sent = records.stream().map(producer::send).toList();
    producer.flush();
    for (var each : sent) {
      each.get();
    }
  }

  /** As {@link KeyedTopic#lines}, through Kafka's consumer. */
  List<String> linesOf(KeyedTopic topic, String... settings) {
    return readToEnd(topic.name(), settings).stream()
        .map(
            each ->
                each.offset() + " " + each.key() + (each.value() == null ? "" : "=" + each.value()))
        .toList();
  }
}
