package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.awaitility.Awaitility.await;

import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.server.LocalCluster;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AfterEach;

/** Kafka's own Java clients, for the cluster that {@link OnKafkaCluster} has started. */
public abstract class WithKafkaClients {
  protected static LocalCluster cluster;
  private static int topics;

  private final List<Runnable> cleanUp = new CopyOnWriteArrayList<>();

  @AfterEach
  void closeClientsAndRestartNodes() {
    cleanUp.forEach(Runnable::run);
    cluster.startAll();
  }

  protected static String newTopic(int partitions) {
    return newTopic(partitions, Map.of());
  }

  protected static String newTopic(int partitions, Map<String, String> settings) {
    String topic = "topic-" + ++topics;
    cluster
        .admin(cluster.anyRunning())
        .createTopic(
            CreateTopicRequest.newBuilder()
                .setName(topic)
                .setPartitions(partitions)
                .putAllSettings(settings)
                .build());
    cluster.awaitInSync(topic);
    return topic;
  }

  /** With the default settings but for these names and values. */
  protected KafkaProducer<String, String> producer(String... settings) {
    var producer =
        new KafkaProducer<>(settingsWith(settings), new StringSerializer(), new StringSerializer());
    cleanUp.add(() -> producer.close(Duration.ZERO));
    return producer;
  }

  protected KafkaConsumer<String, String> consumer(String... settings) {
    var consumer =
        new KafkaConsumer<>(
            settingsWith(settings), new StringDeserializer(), new StringDeserializer());
    cleanUp.add(() -> consumer.close(CloseOptions.timeout(Duration.ZERO)));
    return consumer;
  }

  protected static Map<String, Object> settingsWith(String... settings) {
    var all = new HashMap<String, Object>(Map.of("bootstrap.servers", cluster.kafkaServers()));
    for (int i = 0; i < settings.length; i += 2) {
      all.put(settings[i], settings[i + 1]);
    }
    return all;
  }

  /** A connection that is closed after the test. */
  protected RawClient connectTo(String node) throws IOException {
    var client = new RawClient(cluster.config(node).kafka().advertise().get(0).toString());
    cleanUp.add(client::close);
    return client;
  }

  /** The name of the node that coordinates a group or a transactional id. */
  protected String coordinatorOf(CoordinatorType type, String name) throws IOException {
    RawClient client = connectTo(cluster.anyRunning());
    var request = new FindCoordinatorRequestData().setKeyType(type.id()).setKey(name);
    return "n"
        + await()
            .atMost(PATIENCE)
            .until(
                () -> client.call(request, 3, FindCoordinatorResponseData.class).nodeId(),
                number -> number > 0);
  }

  /** Partition 0, until the consumer's position has reached its end. */
  protected List<ConsumerRecord<String, String>> readToEnd(String topic, String... settings) {
    var partition = new TopicPartition(topic, 0);
    KafkaConsumer<String, String> consumer = consumer(settings);
    consumer.assign(List.of(partition));
    consumer.seekToBeginning(List.of(partition));
    long end = consumer.endOffsets(List.of(partition)).get(partition);
    var records = new ArrayList<ConsumerRecord<String, String>>();
    await()
        .pollInSameThread()
        .atMost(PATIENCE)
        .until(
            () -> {
              consumer.poll(Duration.ofMillis(50)).forEach(records::add);
              return consumer.position(partition) >= end;
            });
    return records;
  }
}
