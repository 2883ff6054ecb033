package dev.lockstep.lab.rig;

import com.google.common.collect.ImmutableMap;
import com.google.common.net.HostAndPort;
import com.google.common.util.concurrent.Futures;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.Policy;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Rack;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.system.Cluster;
import dev.lockstep.lab.system.KafkaCluster;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** Kafka, with eligible leader replicas on, as they are by default. */
final class KafkaRig implements Rig {
  static final ImmutableMap<String, String> BROKER = ImmutableMap.of("min.insync.replicas", "2");

  private static final org.apache.kafka.common.TopicPartition KAFKA_PARTITION =
      new org.apache.kafka.common.TopicPartition(PARTITION.topic(), PARTITION.partition());

  private final Rack rack;
  private final Setup setup;
  private final KafkaCluster cluster;

  KafkaRig(Rack rack, Setup setup, Map<String, String> brokerSettings) {
    this.rack = rack;
    this.setup = setup;
    var settings = new HashMap<>(BROKER);
    settings.putAll(brokerSettings);
    var jvm = new ArrayList<>(JVM);
    jvm.addAll(List.of(Cluster.HEAP, "-XX:-UsePerfData"));
    cluster = new KafkaCluster(rack, jvm, settings);
  }

  @Override
  public void createTopic(Policy policy) {
    var settings = new HashMap<>(policy.settings());
    settings.putAll(setup.topicSettings());
    // A broker that joined later would begin outside the ISR.
    Waiting.until(
        "Kafka's brokers to register",
        () -> {
          cluster.nodes().forEach(NodeProcess::checkAlive);
          return cluster.admin().describeCluster().nodes().get().size() == Cluster.NODES.size();
        });
    cluster.create(
        new org.apache.kafka.clients.admin.NewTopic(
                PARTITION.topic(), Map.of(0, replicasLedBy(Cluster.NODES.get(0))))
            .configs(settings));
  }

  private static List<Integer> replicasLedBy(String first) {
    return Stream.concat(Stream.of(first), Cluster.NODES.stream())
        .distinct()
        .map(KafkaCluster::idOf)
        .toList();
  }

  @Override
  public Pen newPen(String name, Recorder recorder) {
    var settings = new HashMap<String, Object>(setup.producerSettings());
    settings.put("bootstrap.servers", cluster.servers());
    return new KafkaPen(name, settings, recorder);
  }

  @Override
  public Transactor newTransactor(String id) {
    var settings = new HashMap<String, Object>(setup.producerSettings());
    settings.putAll(Map.of("bootstrap.servers", cluster.servers(), "transactional.id", id));
    return new KafkaTransactor(settings);
  }

  @Override
  public void alterTopic(Map<String, String> settings) {
    KafkaCluster.alter(cluster.admin(), PARTITION.topic(), settings);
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
  public Belief ask(String node) {
    return brokerOf(node).belief();
  }

  @Override
  public List<Entry> served(String node) {
    return brokerOf(node).read();
  }

  private KafkaBroker brokerOf(String node) {
    return new KafkaBroker(HostAndPort.fromString(cluster.addressOf(node)));
  }

  @Override
  public List<Stored> stored(String node) {
    Path directory = rack.dataOf(node).resolve(KAFKA_PARTITION.toString());
    var stored = new ArrayList<Stored>();
    for (byte[] segment : DataFiles.readAll(directory, ".log")) {
      stored.addAll(
          KafkaBroker.decode(MemoryRecords.readableRecords(ByteBuffer.wrap(segment)).batches()));
    }
    return stored;
  }

  /** Kafka elects only the first of the replicas, so they are put in another order. */
  @Override
  public void moveLeadership(String to) {
    var order = Optional.of(new NewPartitionReassignment(replicasLedBy(to)));
    Futures.getUnchecked(
        cluster.admin().alterPartitionReassignments(Map.of(KAFKA_PARTITION, order)).all());
    Futures.getUnchecked(
        cluster.admin().electLeaders(ElectionType.PREFERRED, Set.of(KAFKA_PARTITION)).partitions());
  }

  @Override
  public void prepareEmptyDisk(String node) {
    cluster.format(List.of(node));
  }

  @Override
  public void recover() {
    Futures.getUnchecked(
        cluster.admin().electLeaders(ElectionType.UNCLEAN, Set.of(KAFKA_PARTITION)).partitions());
  }

  @Override
  public void close() {
    cluster.close();
  }
}
