package dev.lockstep.server;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Acks;
import dev.lockstep.client.producer.Compression;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.Header;
import dev.lockstep.client.records.TopicPartition;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The Java client against real nodes. */
class JavaClientTest extends OnThreeNodes {
  private final Lockstep lockstep =
      Lockstep.builder().servers(cluster.servers()).timeout(PATIENCE).build();

  @AfterEach
  void close() {
    lockstep.close();
  }

  @Test
  void everyCompressionComesBackWithKeysHeadersAndTombstones() {
    var partition = new TopicPartition(newTopic(1), 0);
    List<Header> headers = List.of(new Header("h", null), new Header("h", new byte[0]));
    byte[] value = "compressible ".repeat(5000).getBytes(UTF_8);
    try (Consumer consumer = consumerOf(lockstep.consumer(), partition)) {
      for (Compression compression : Compression.values()) {
        try (Producer producer =
            lockstep.producer().compression(compression).acks(Acks.ALL).build()) {
          producer
              .send(ProducerRecord.of(partition.topic(), null, value).withHeaders(headers))
              .join();
          producer.send(ProducerRecord.of(partition.topic(), new byte[0], null)).join();
        }
        List<ConsumerRecord> read = take(consumer, 2);
        assertThat(read).map(ConsumerRecord::key).containsExactly(null, new byte[0]);
        assertThat(read).map(ConsumerRecord::value).containsExactly(value, null);
        assertThat(read.get(0).headers()).isEqualTo(headers);
      }
    }
  }

  @Test
  void manyThreadsLoseAndRepeatNothingWhenALeaderStopsInMidStream() {
    String topic = newTopic(3);
    var acknowledged = new ConcurrentHashMap<String, CompletableFuture<Acknowledgement>>();
    var recovered = new CompletableFuture<Void>();
    try (Producer producer = lockstep.producer().build();
        Consumer consumer = lockstep.consumer().build()) {
      consumer.assign(consumer.partitionsOf(topic));
      List<CompletableFuture<Void>> threads =
          IntStream.range(0, 6)
              .mapToObj(
                  thread ->
                      CompletableFuture.runAsync(
                          () -> {
                            for (int i = 0; i < 1_000_000 && !recovered.isDone(); i++) {
                              var sent =
                                  producer.send(
                                      ProducerRecord.of(
                                          topic,
                                          ("key-" + thread).getBytes(UTF_8),
                                          (thread + ":" + i).getBytes(UTF_8)));
                              acknowledged.put(thread + ":" + i, sent);
                              if (i % 50 == 0) {
                                sent.join();
                              }
                            }
                          },
                          task -> new Thread(task).start()))
              .toList();
      var read = new ArrayList<>(take(consumer, 1000));
      cluster.stop(cluster.awaitLeader(topic, read.get(0).partition()));
      int sentBefore = acknowledged.size();
      await().atMost(PATIENCE).until(() -> acknowledged.size() > sentBefore + 2000);
      recovered.complete(null);
      threads.forEach(CompletableFuture::join);
      producer.flush();
      read.addAll(take(consumer, acknowledged.size() - read.size()));

      var counts = new HashMap<String, Integer>();
      for (ConsumerRecord record : read) {
        String thread = text(record).substring(0, 1);
        assertThat(text(record))
            .isEqualTo(thread + ":" + (counts.merge(thread, 1, Integer::sum) - 1));
        assertThat(acknowledged.get(text(record)).join())
            .isEqualTo(new Acknowledgement(record.partition(), record.offset()));
      }
      assertThat(
              consumer.endOffsets(consumer.partitionsOf(topic)).values().stream()
                  .mapToLong(end -> end)
                  .sum())
          .isEqualTo(acknowledged.size());
    } finally {
      recovered.complete(null);
      cluster.startAll();
    }
  }

  @Test
  void everyAdminCall() {
    Admin admin = lockstep.admin();
    Topic created =
        admin.createTopic(NewTopic.named("admin").withSettings(Map.of("retention.ms", "5")));
    assertThat(admin.listTopics()).contains(created);
    assertThat(
            admin
                .alterTopic("admin", Map.of("cleanup.policy", "compact"), Set.of("retention.ms"))
                .settings())
        .containsEntry("cleanup.policy", "compact")
        .containsEntry("retention.ms", "-1");
    assertThat(admin.addPartitions("admin", 2).partitions()).isEqualTo(2);
    cluster.awaitInSync("admin");

    String successor = cluster.namesExcept(cluster.awaitLeader("admin", 1)).get(0);
    admin.transferLeader(new TopicPartition("admin", 1), successor);
    TopicStatus.Partition moved = admin.describeTopic("admin").partitions().get(1);
    assertThat(moved.leader()).contains(successor);
    assertThat(moved.endOffset()).hasValue(0);
    assertThat(admin.describeCluster().nodes())
        .map(ClusterStatus.Node::address)
        .isEqualTo(cluster.servers());

    assertFails(Reason.TOPIC_EXISTS, () -> admin.createTopic(NewTopic.named("admin")));
    admin.deleteTopic("admin");
    assertFails(Reason.UNKNOWN_TOPIC, () -> admin.describeTopic("admin"));
  }

  @Test
  void aConsumerSeeksOnEachReplicaAndLearnsOfABadOffset() {
    var partition = new TopicPartition(newTopic(1), 0);
    try (Producer producer = lockstep.producer().build()) {
      Stream.of("0", "1", "2")
          .map(
              value ->
                  producer.send(
                      textRecord(partition, value).withTimestampMs(Long.parseLong(value))))
          .toList()
          .forEach(CompletableFuture::join);
    }
    for (String replica : cluster.names()) {
      try (Consumer consumer = consumerOf(lockstep.consumer().replica(replica), partition)) {
        consumer.seek(partition, 1);
        assertThat(take(consumer, 2)).map(JavaClientTest::text).containsExactly("1", "2");
        consumer.seek(partition, 4);
        assertThatThrownBy(() -> take(consumer, 1))
            .isInstanceOfSatisfying(
                OffsetOutOfRangeException.class, e -> assertThat(e.endOffset()).isEqualTo(3));
        consumer.seekToTime(List.of(partition), Instant.ofEpochMilli(2));
        assertThat(take(consumer, 1)).map(JavaClientTest::text).containsExactly("2");
        consumer.seekToEnd(List.of(partition));
        assertThat(consumer.position(partition)).isEqualTo(3);
      }
    }
  }

  @Test
  void aTopicCreatedAgainIsNotTakenForTheOldOne() {
    var partition = new TopicPartition(newTopic(1), 0);
    try (Producer producer = lockstep.producer().build();
        Consumer consumer = consumerOf(lockstep.consumer(), partition)) {
      producer.send(textRecord(partition, "old")).join();
      assertThat(take(consumer, 1)).map(JavaClientTest::text).containsExactly("old");

      lockstep.admin().deleteTopic(partition.topic());
      lockstep.admin().createTopic(NewTopic.named(partition.topic()));

      assertFails(Reason.UNKNOWN_TOPIC, () -> take(consumer, 1));
    }
    try (Producer producer = lockstep.producer().build();
        Consumer consumer = consumerOf(lockstep.consumer(), partition)) {
      assertThat(producer.send(textRecord(partition, "new")).join().offset()).isZero();
      assertThat(take(consumer, 1)).map(JavaClientTest::text).containsExactly("new");
    }
  }

  private static Consumer consumerOf(ConsumerBuilder builder, TopicPartition partition) {
    Consumer consumer = builder.build();
    consumer.assign(List.of(partition));
    return consumer;
  }

  private static List<ConsumerRecord> take(Consumer consumer, int atLeast) {
    var records = new ArrayList<ConsumerRecord>();
    while (records.size() < atLeast) {
      List<ConsumerRecord> polled = consumer.poll(PATIENCE);
      assertThat(polled).as("the records after the first %s", records.size()).isNotEmpty();
      records.addAll(polled);
    }
    return records;
  }

  private static ProducerRecord textRecord(TopicPartition partition, String value) {
    return ProducerRecord.of(partition.topic(), null, value.getBytes(UTF_8));
  }

  private static String text(ConsumerRecord record) {
    return new String(record.value(), UTF_8);
  }

  private static void assertFails(Reason reason, ThrowingCallable call) {
    assertThatThrownBy(call)
        .isInstanceOfSatisfying(
            LockstepException.class, e -> assertThat(e.reason()).isEqualTo(reason));
  }
}
