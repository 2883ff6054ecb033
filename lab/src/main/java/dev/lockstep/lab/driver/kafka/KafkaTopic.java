package dev.lockstep.lab.driver.kafka;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Futures;
import dev.lockstep.lab.driver.ProducerDriver;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.driver.TransactionDriver;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Waiting;
import java.io.Reader;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.ListOffsetsResult.ListOffsetsResultInfo;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.config.ConfigResource;

/** A topic in Kafka. */
record KafkaTopic(KafkaCluster cluster, String name, int partitions) implements Topic {

  @Override
  public ProducerDriver producer(ProducerProfile profile) {
    return cluster.clients().producer(profile);
  }

  @Override
  public TransactionDriver transactions() {
    TransactionDriver driver = cluster.clients().transactions(name);
    // The transaction log is flushed like the topic, or a power cut could take a commit alone.
    var topic = new ConfigResource(ConfigResource.Type.TOPIC, name);
    var own = Futures.getUnchecked(cluster.admin().describeConfigs(List.of(topic)).all());
    String flush = requireNonNull(own).values().iterator().next().get("flush.messages").value();
    cluster.alter("__transaction_state", Map.of("flush.messages", flush));
    return driver;
  }

  @Override
  public Reader reader() {
    return cluster.clients().reader(this);
  }

  @Override
  public Member member() {
    return cluster.clients().member(this);
  }

  /** Kafka's clients never share one. */
  @Override
  public Topic onNewConnections() {
    return this;
  }

  @Override
  public long leaderEpochs() {
    return ends().values().stream().mapToLong(end -> end.leaderEpoch().orElseThrow()).sum();
  }

  private Map<TopicPartition, ListOffsetsResultInfo> ends() {
    var latest = Maps.toMap(KafkaClients.partitionsOf(this), any -> OffsetSpec.latest());
    return requireNonNull(Futures.getUnchecked(cluster.admin().listOffsets(latest).all()));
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
    cluster.await(
        "Kafka's replicas to be in sync",
        () -> {
          // The ISR is full before the brokers have opened a new partition. If a leader refuses a
          // producer's first batch and takes its second, Kafka stores them out of order.
          return ends().size() == partitions && isInSync();
        });
  }

  @Override
  public void awaitInSync() {
    awaitReplicated();
  }

  @Override
  public boolean isInSync() {
    return describe().stream().allMatch(p -> p.leader() != null && p.isr().size() == REPLICAS);
  }

  @Override
  public void holdCompaction() {
    cluster.alter(name, HOLD);
  }

  /** The cleaner leaves the active segment alone, so every broker must roll it. */
  @Override
  public void sealWith(Runnable writeOne) {
    List<NodeProcess> brokers = cluster.nodes();
    List<Integer> before = brokers.stream().map(this::segmentCount).toList();
    cluster.alter(name, Map.of("segment.ms", "1"));
    Waiting.until(
        "Kafka to roll its segments",
        () -> {
          writeOne.run();
          return IntStream.range(0, brokers.size())
              .allMatch(i -> segmentCount(brokers.get(i)) > before.get(i));
        });
    cluster.alter(name, Map.of("segment.ms", "86400000"));
  }

  private int segmentCount(NodeProcess broker) {
    return DataFiles.list(broker.data().resolve(name + "-0"), ".log").size();
  }

  /** Each broker cleans by itself, and says how far only in this file. */
  @Override
  public void compactTo(long offset) {
    cluster.alter(name, RELEASE);
    String prefix = name + " 0 ";
    for (NodeProcess broker : cluster.nodes()) {
      Waiting.until(
          "Kafka to compact",
          () ->
              Files.readAllLines(broker.data().resolve("cleaner-offset-checkpoint")).stream()
                  .filter(line -> line.startsWith(prefix))
                  .anyMatch(line -> Long.parseLong(line.substring(prefix.length())) >= offset));
    }
  }

  private List<TopicPartitionInfo> describe() {
    var description = cluster.admin().describeTopics(List.of(name)).topicNameValues().get(name);
    return requireNonNull(Futures.getUnchecked(requireNonNull(description))).partitions();
  }

  @Override
  public void close() {
    Futures.getUnchecked(cluster.admin().deleteTopics(List.of(name)).all());
  }
}
