package dev.lockstep.lab.driver.kafka;

import com.google.common.collect.ImmutableMap;
import com.google.common.net.HostAndPort;
import com.google.common.util.concurrent.Futures;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.PartitionDriver;
import dev.lockstep.lab.driver.ProducerDriver;
import dev.lockstep.lab.driver.ReplicaView;
import dev.lockstep.lab.driver.TransactionDriver;
import dev.lockstep.lab.history.CleanupPolicy;
import dev.lockstep.lab.history.ReadRecord;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.Testbed;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** Kafka, with eligible leader replicas on, as they are by default. */
public final class KafkaPartition implements PartitionDriver {
  public static final ImmutableMap<String, String> BROKER =
      ImmutableMap.of("min.insync.replicas", "2");

  private static final TopicPartition KAFKA_PARTITION =
      new TopicPartition(PARTITION.topic(), PARTITION.partition());

  private final Testbed testbed;
  private final Map<String, String> topicSettings;
  private final Map<String, String> producerSettings;
  private final KafkaCluster cluster;

  public KafkaPartition(
      Testbed testbed,
      Map<String, String> brokerSettings,
      Map<String, String> topicSettings,
      Map<String, String> producerSettings) {
    this.testbed = testbed;
    this.topicSettings = topicSettings;
    this.producerSettings = producerSettings;
    var settings = new HashMap<>(BROKER);
    settings.putAll(brokerSettings);
    var jvm = new ArrayList<>(Cluster.QUICK_START);
    jvm.addAll(List.of(Cluster.HEAP, "-XX:-UsePerfData"));
    cluster = new KafkaCluster(testbed, jvm, settings);
  }

  @Override
  public void createTopic(CleanupPolicy policy) {
    var settings = new HashMap<>(policy.settings());
    settings.putAll(topicSettings);
    // A broker that joined later would begin outside the ISR.
    cluster.await(
        "Kafka's brokers to register",
        () -> cluster.admin().describeCluster().nodes().get().size() == Cluster.NODES.size());
    var placement = Map.of(0, replicasLedBy(Cluster.NODES.get(0)));
    cluster.create(new NewTopic(PARTITION.topic(), placement).configs(settings));
  }

  private static List<Integer> replicasLedBy(String first) {
    return Stream.concat(Stream.of(first), Cluster.NODES.stream())
        .distinct()
        .map(KafkaCluster::idOf)
        .toList();
  }

  @Override
  public ProducerDriver newProducer() {
    return cluster.clients().producer(producerSettings);
  }

  @Override
  public TransactionDriver newTransactionDriver(String id) {
    return cluster.clients().transactions(producerSettings, id);
  }

  @Override
  public void alterTopic(Map<String, String> settings) {
    cluster.alter(PARTITION.topic(), settings);
  }

  /** Nothing else is written while the transaction is open, so its marker has the next offset. */
  @Override
  public boolean hasCleanedTransactionAt(String node, long offset) {
    List<Long> offsets = stored(node).stream().map(stored -> stored.entry().offset()).toList();
    return !offsets.contains(offset)
        && !offsets.contains(offset + 1)
        && offsets.stream().anyMatch(later -> later > offset);
  }

  @Override
  public ReplicaView ask(String node) {
    return brokerOf(node).view();
  }

  @Override
  public List<ReadRecord> served(String node) {
    return brokerOf(node).read(PARTITION);
  }

  private KafkaBroker brokerOf(String node) {
    return new KafkaBroker(node, HostAndPort.fromString(cluster.addressOf(node)), ANSWER_TIMEOUT);
  }

  @Override
  public List<StoredRecord> stored(String node) {
    Path directory = testbed.dataOf(node).resolve(KAFKA_PARTITION.toString());
    return DataFiles.readAll(directory, ".log").stream()
        .flatMap(
            segment ->
                KafkaBroker.decode(MemoryRecords.readableRecords(segment).batches()).stream())
        .toList();
  }

  /** Kafka elects only the first of the replicas, so they are put in another order. */
  @Override
  public void moveLeadership(String to) {
    var order = Optional.of(new NewPartitionReassignment(replicasLedBy(to)));
    Futures.getUnchecked(
        cluster.admin().alterPartitionReassignments(Map.of(KAFKA_PARTITION, order)).all());
    elect(ElectionType.PREFERRED);
  }

  @Override
  public void prepareEmptyDisk(String node) {
    cluster.format(List.of(node));
  }

  @Override
  public void recover() {
    elect(ElectionType.UNCLEAN);
  }

  private void elect(ElectionType type) {
    Futures.getUnchecked(cluster.admin().electLeaders(type, Set.of(KAFKA_PARTITION)).partitions());
  }

  @Override
  public void close() {
    cluster.close();
  }
}
