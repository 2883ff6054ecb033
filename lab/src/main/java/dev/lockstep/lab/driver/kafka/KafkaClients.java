package dev.lockstep.lab.driver.kafka;

import dev.lockstep.lab.driver.ProducerDriver;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.driver.TransactionDriver;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Makes Kafka's own Java clients, in the same way whichever system is at the addresses. */
public record KafkaClients(List<String> addresses) {
  public Map<String, Object> settingsWith(Map<String, String> settings) {
    var all = new HashMap<String, Object>(settings);
    all.put("bootstrap.servers", String.join(",", addresses));
    return all;
  }

  public KafkaProducer<byte[], byte[]> newProducer(Map<String, String> settings) {
    var bytes = new ByteArraySerializer();
    return new KafkaProducer<>(settingsWith(settings), bytes, bytes);
  }

  public KafkaConsumer<byte[], byte[]> newConsumer(Map<String, String> settings) {
    var bytes = new ByteArrayDeserializer();
    return new KafkaConsumer<>(settingsWith(settings), bytes, bytes);
  }

  public ProducerDriver producer(Map<String, String> settings) {
    return new KafkaProducerDriver(newProducer(settings));
  }

  public ProducerDriver producer(ProducerProfile profile) {
    return producer(KafkaSettings.producer(profile));
  }

  public TransactionDriver transactions(Map<String, String> settings, String id) {
    var all = new HashMap<>(settings);
    all.put("transactional.id", id);
    KafkaProducer<byte[], byte[]> producer = newProducer(all);
    try {
      producer.initTransactions();
    } catch (KafkaException e) {
      producer.close(Duration.ZERO);
      throw e;
    }
    return new KafkaProducerDriver(producer);
  }

  /** Tuned for the benchmark. */
  public TransactionDriver transactions(String id) {
    return transactions(KafkaSettings.producer(ProducerProfile.TRANSACTIONS), id);
  }

  /** Tuned for the benchmark. */
  public Topic.Reader reader(Topic topic) {
    KafkaConsumer<byte[], byte[]> consumer = newConsumer(KafkaSettings.CONSUMER);
    consumer.assign(partitionsOf(topic));
    return readerOf(consumer);
  }

  public Topic.Member member(Topic topic) {
    KafkaConsumer<byte[], byte[]> consumer =
        newConsumer(Map.of("group.id", topic.name(), "auto.offset.reset", "earliest"));
    consumer.subscribe(List.of(topic.name()));
    return new Topic.Member(readerOf(consumer), () -> consumer.assignment().size());
  }

  private static Topic.Reader readerOf(KafkaConsumer<byte[], byte[]> consumer) {
    return new Topic.Reader(
        (timeout, sink) ->
            consumer.poll(timeout).forEach(r -> sink.accept(r.partition(), r.value())),
        consumer::close);
  }

  static List<TopicPartition> partitionsOf(Topic topic) {
    return IntStream.range(0, topic.partitions())
        .mapToObj(p -> new TopicPartition(topic.name(), p))
        .toList();
  }
}
