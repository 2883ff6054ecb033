package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import com.google.common.hash.Hashing;
import dev.lockstep.client.Lockstep;
import dev.lockstep.server.PlainCalls;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The everyday uses of Kafka's Java client, with its default settings. */
class KafkaClientsTest extends OnKafkaCluster {
  @ParameterizedTest
  @ValueSource(strings = {"none", "gzip", "snappy", "lz4", "zstd"})
  void bothProtocolsReadWhatEitherWrote(String codec) throws Exception {
    String topic = newTopic(1);
    KafkaProducer<String, String> producer = producer("compression.type", codec);
    var unused = producer.send(new ProducerRecord<>(topic, "first"));
    producer.send(new ProducerRecord<>(topic, "second")).get();
    cluster.log("n1").produce(PlainCalls.batch(topic, "native").build());
    // Even compressed, it is large enough to stay in the journal, and so to be read off the heap.
    String large =
        IntStream.range(0, 10_000)
            .mapToObj(i -> Hashing.murmur3_32_fixed().hashInt(i).toString())
            .collect(Collectors.joining());
    producer.send(new ProducerRecord<>(topic, large)).get();
    cluster.log("n1").produce(PlainCalls.batch(topic, large).build());

    assertThat(readToEnd(topic))
        .extracting(ConsumerRecord::offset, ConsumerRecord::value)
        .containsExactly(
            tuple(0L, "first"),
            tuple(1L, "second"),
            tuple(2L, "native"),
            tuple(3L, large),
            tuple(4L, large));
    assertThat(PlainCalls.values(PlainCalls.readAll(cluster.log("n1"), topic, 0, "")))
        .containsExactly("first", "second", "native", large, large);
    try (Lockstep client = Lockstep.builder().servers(cluster.servers()).timeout(PATIENCE).build();
        var reader = client.consumer().build()) {
      reader.assign(reader.partitionsOf(topic));
      reader.seek(reader.partitionsOf(topic).get(0), 3);
      assertThat(reader.poll(PATIENCE).get(0).value()).asString(UTF_8).isEqualTo(large);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"classic", "consumer"})
  void aGroupResumesWhereItCommitted(String protocol) throws Exception {
    String topic = newTopic(2);
    String[] settings = {
      "group.id",
      "the " + protocol + " group",
      "group.protocol",
      protocol,
      "auto.offset.reset",
      "earliest"
    };
    KafkaProducer<String, String> producer = producer();
    producer.send(new ProducerRecord<>(topic, 1, null, "before")).get();
    try (KafkaConsumer<String, String> first = consumer(settings)) {
      first.subscribe(List.of(topic));
      assertThat(nextValues(first)).containsExactly("before");
    }
    producer.send(new ProducerRecord<>(topic, 1, null, "after")).get();

    KafkaConsumer<String, String> second = consumer(settings);
    second.subscribe(List.of(topic));

    assertThat(nextValues(second)).containsExactly("after");
  }

  @Test
  void aTransactionCommitsItsRecordsAndOffsetsOrNeither() throws Exception {
    String topic = newTopic(1);
    var partition = new TopicPartition(topic, 0);
    KafkaConsumer<String, String> consumer = consumer("group.id", "copier");
    KafkaProducer<String, String> producer = producer("transactional.id", "copier 1");
    producer.initTransactions();
    producer.beginTransaction();
    var unused = producer.send(new ProducerRecord<>(topic, "committed"));
    producer.sendOffsetsToTransaction(
        Map.of(partition, new OffsetAndMetadata(7, "kept")), consumer.groupMetadata());
    producer.commitTransaction();
    producer.beginTransaction();
    producer.send(new ProducerRecord<>(topic, "aborted")).get();
    producer.sendOffsetsToTransaction(
        Map.of(partition, new OffsetAndMetadata(9)), consumer.groupMetadata());
    producer.abortTransaction();

    assertThat(readToEnd(topic, "isolation.level", "read_committed"))
        .extracting(ConsumerRecord::value)
        .containsExactly("committed");
    assertThat(readToEnd(topic))
        .extracting(ConsumerRecord::value)
        .containsExactly("committed", "aborted");
    assertThat(consumer.committed(Set.of(partition)))
        .containsExactly(Map.entry(partition, new OffsetAndMetadata(7, "kept")));
  }

  private static List<String> nextValues(KafkaConsumer<String, String> consumer) {
    var values = new ArrayList<String>();
    await()
        .pollInSameThread()
        .atMost(PATIENCE)
        .until(
            () -> {
              consumer.poll(Duration.ofMillis(50)).forEach(record -> values.add(record.value()));
              return !values.isEmpty();
            });
    return values;
  }
}
