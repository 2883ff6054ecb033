package dev.lockstep.lab.system;

import static java.util.Comparator.comparing;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Futures;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Waiting;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.jspecify.annotations.Nullable;

/** A topic in Kafka. */
record KafkaTopic(
    String servers, Admin admin, String name, int partitions, List<NodeProcess> brokers)
    implements Topic {

  @Override
  public Writer writer(Goal goal) {
    var producer =
        new KafkaProducer<>(
            withServers(KafkaSettings.producer(goal)),
            new ByteArraySerializer(),
            new ByteArraySerializer());
    return new Writer() {
      @Override
      public void send(byte @Nullable [] key, byte[] value, Outcome outcome) {
        var unused =
            producer.send(
                new ProducerRecord<>(name, key, value),
                (metadata, failure) -> outcome.settled(failure));
      }

      @Override
      public void flush() {
        producer.flush();
      }

      @Override
      public void close() {
        producer.close(Duration.ZERO);
      }
    };
  }

  @Override
  public Reader reader() {
    var consumer =
        new KafkaConsumer<>(
            withServers(KafkaSettings.CONSUMER),
            new ByteArrayDeserializer(),
            new ByteArrayDeserializer());
    consumer.assign(allPartitions());
    return new Reader() {
      @Override
      public void poll(Duration timeout, Sink sink) {
        for (ConsumerRecord<byte[], byte[]> record : consumer.poll(timeout)) {
          sink.accept(record.partition(), record.value());
        }
      }

      @Override
      public void close() {
        consumer.close();
      }
    };
  }

  @Override
  public List<String> replicasOfFirstPartition() {
    TopicPartitionInfo partition = describe().get(0);
    return partition.replicas().stream()
        .sorted(comparing(node -> node.id() != partition.leader().id()))
        .map(Node::idString)
        .toList();
  }

  /** With acks=all, a full ISR has everything that was acknowledged. */
  @Override
  public void awaitReplicated() {
    Waiting.until(
        "Kafka's replicas to be in sync",
        () -> {
          brokers.forEach(NodeProcess::checkAlive);
          // The ISR is full before the brokers have opened a new partition. If a leader refuses a
          // producer's first batch and takes its second, Kafka stores them out of order.
          admin.listOffsets(Maps.toMap(allPartitions(), any -> OffsetSpec.latest())).all().get();
          return describe().stream()
              .allMatch(p -> p.leader() != null && p.isr().size() == REPLICAS);
        });
  }

  private List<TopicPartition> allPartitions() {
    return IntStream.range(0, partitions).mapToObj(p -> new TopicPartition(name, p)).toList();
  }

  private List<TopicPartitionInfo> describe() {
    return admin
        .describeTopics(List.of(name))
        .allTopicNames()
        .toCompletionStage()
        .toCompletableFuture()
        .join()
        .values()
        .iterator()
        .next()
        .partitions();
  }

  private Map<String, Object> withServers(Map<String, String> settings) {
    var all = new HashMap<String, Object>(settings);
    all.put("bootstrap.servers", servers);
    return all;
  }

  @Override
  public void close() {
    Futures.getUnchecked(admin.deleteTopics(List.of(name)).all());
  }
}
