package dev.lockstep.lab.system;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Futures;
import dev.lockstep.lab.explore.workload.Writer;
import dev.lockstep.lab.host.LabException;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Waiting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.config.ConfigResource;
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
  public Committer committer() {
    Map<String, Object> settings = withServers(KafkaSettings.producer(Goal.TRANSACTIONS));
    settings.put("transactional.id", name);
    var producer =
        new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    producer.initTransactions();
    syncDecisionsLikeRecords();
    return new Committer() {
      @Override
      public void commit(List<byte[]> values) {
        producer.beginTransaction();
        for (int partition = 0; partition < values.size(); partition++) {
          var unused =
              producer.send(new ProducerRecord<>(name, partition, null, values.get(partition)));
        }
        producer.commitTransaction();
      }

      @Override
      public void close() {
        producer.close(Duration.ZERO);
      }
    };
  }

  /** Otherwise a power cut could take a commit whose records were fsynced. */
  private void syncDecisionsLikeRecords() {
    var topic = new ConfigResource(ConfigResource.Type.TOPIC, name);
    var own =
        requireNonNull(Futures.getUnchecked(admin.describeConfigs(List.of(topic)).all()))
            .values()
            .iterator()
            .next();
    KafkaCluster.alter(
        admin, "__transaction_state", Map.of("flush.messages", own.get("flush.messages").value()));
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
        .map(node -> KafkaCluster.nameOf(node.id()))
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

  @Override
  public void awaitInSync() {
    awaitReplicated();
  }

  @Override
  public void holdCompaction() {
    alter(HOLD);
  }

  /** The cleaner leaves the active segment alone, so every broker must roll it. */
  @Override
  public void sealWith(Runnable writeOne) {
    List<Long> before = brokers.stream().map(this::segmentCount).toList();
    alter(Map.of("segment.ms", "1"));
    Waiting.until(
        "Kafka to roll its segments",
        () -> {
          writeOne.run();
          return IntStream.range(0, brokers.size())
              .allMatch(i -> segmentCount(brokers.get(i)) > before.get(i));
        });
    alter(Map.of("segment.ms", "86400000"));
  }

  private long segmentCount(NodeProcess broker) {
    try (Stream<Path> files = Files.list(broker.data().resolve(name + "-0"))) {
      return files.filter(file -> file.toString().endsWith(".log")).count();
    } catch (IOException e) {
      throw new LabException("Cannot list the segments of broker " + broker.name(), e);
    }
  }

  /** Each broker cleans by itself, and says how far only in this file. */
  @Override
  public void compactTo(long offset) {
    alter(RELEASE);
    String prefix = name + " 0 ";
    for (NodeProcess broker : brokers) {
      Waiting.until(
          "Kafka to compact",
          () ->
              Files.readAllLines(broker.data().resolve("cleaner-offset-checkpoint")).stream()
                  .filter(line -> line.startsWith(prefix))
                  .anyMatch(line -> Long.parseLong(line.substring(prefix.length())) >= offset));
    }
  }

  private void alter(Map<String, String> settings) {
    KafkaCluster.alter(admin, name, settings);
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
