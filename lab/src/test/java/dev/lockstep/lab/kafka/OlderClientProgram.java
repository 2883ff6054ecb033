package dev.lockstep.lab.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.util.concurrent.Futures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.function.BiConsumer;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Writes a topic, copies it in a group with transactions, and reads the copy, all with default
 * settings. It runs on the client 3.9, so it may use only what that has too.
 */
public final class OlderClientProgram implements BiConsumer<String, List<Runnable>> {
  private static final int RECORDS_PER_ROUND = 30;
  private static final Duration PATIENCE = Duration.ofSeconds(90);

  /** Each of the faults strikes while a transaction is open and writes are on their way. */
  @Override
  public void accept(String servers, List<Runnable> faults) {

    try (Admin admin = Admin.create(Map.<String, Object>of("bootstrap.servers", servers))) {
      Futures.getUnchecked(
          admin
              .createTopics(
                  List.of(new NewTopic("in", 3, (short) 3), new NewTopic("out", 3, (short) 3)))
              .all());
    }
    var written = new ArrayList<String>();
    try (var writer = producer(Map.of("bootstrap.servers", servers));
        var copier = producer(Map.of("bootstrap.servers", servers, "transactional.id", "copier"));
        var input = consumer(servers, "in");
        var output = consumer(servers, "out")) {
      assertThat(writer.metrics().values())
          .filteredOn(metric -> metric.metricName().name().equals("version"))
          .isNotEmpty()
          .allMatch(version -> version.metricValue().toString().startsWith("3.9."));
      copier.initTransactions();
      write(writer, written).forEach(Futures::getUnchecked);
      for (Runnable fault : faults) {
        copier.beginTransaction();
        var aborted = copier.send(new ProducerRecord<>("out", "aborted"));
        Futures.getUnchecked(aborted);
        copier.abortTransaction();

        Map<TopicPartition, OffsetAndMetadata> offsets = beginCopy(input, copier);
        List<Future<RecordMetadata>> sent = write(writer, written);
        fault.run();
        copier.sendOffsetsToTransaction(offsets, input.groupMetadata());
        copier.commitTransaction();
        sent.forEach(Futures::getUnchecked);
        assertThat(input.committed(offsets.keySet())).isEqualTo(offsets);
      }
      copier.sendOffsetsToTransaction(beginCopy(input, copier), input.groupMetadata());
      copier.commitTransaction();

      assertThat(take(output, written.size()))
          .extracting(ConsumerRecord::value)
          .containsExactlyInAnyOrderElementsOf(written);
      output.commitSync();
    }
  }

  private static List<Future<RecordMetadata>> write(
      KafkaProducer<String, String> writer, List<String> written) {
    var sent = new ArrayList<Future<RecordMetadata>>();
    for (int i = 0; i < RECORDS_PER_ROUND; i++) {
      String value = "record-" + written.size();
      written.add(value);
      sent.add(writer.send(new ProducerRecord<>("in", value, value)));
    }
    return sent;
  }

  /** Returns the offsets to commit. */
  private static Map<TopicPartition, OffsetAndMetadata> beginCopy(
      KafkaConsumer<String, String> input, KafkaProducer<String, String> copier) {
    var offsets = new HashMap<TopicPartition, OffsetAndMetadata>();
    List<ConsumerRecord<String, String>> records = take(input, RECORDS_PER_ROUND);
    copier.beginTransaction();
    for (ConsumerRecord<String, String> record : records) {
      // A failure would fail the commit.
      var unused = copier.send(new ProducerRecord<>("out", record.key(), record.value()));
      offsets.put(
          new TopicPartition("in", record.partition()), new OffsetAndMetadata(record.offset() + 1));
    }
    copier.flush();
    return offsets;
  }

  private static List<ConsumerRecord<String, String>> take(
      KafkaConsumer<String, String> consumer, int count) {
    var records = new ArrayList<ConsumerRecord<String, String>>();
    await()
        .pollInSameThread()
        .atMost(PATIENCE)
        .until(
            () -> {
              consumer.poll(Duration.ofMillis(100)).forEach(records::add);
              return records.size() >= count;
            });
    return records;
  }

  private static KafkaProducer<String, String> producer(Map<String, Object> settings) {
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  private static KafkaConsumer<String, String> consumer(String servers, String topic) {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            servers,
            "group.id",
            "readers of " + topic,
            "auto.offset.reset",
            "earliest",
            "enable.auto.commit",
            false,
            "isolation.level",
            "read_committed");
    var consumer =
        new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    consumer.subscribe(List.of(topic));
    return consumer;
  }
}
