package dev.lockstep.lab.driver.lockstep;

import static java.util.Comparator.comparing;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.consumer.RecordReader;
import dev.lockstep.client.producer.ProducerBuilder;
import dev.lockstep.lab.driver.ProducerDriver;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.driver.TransactionDriver;
import dev.lockstep.lab.driver.kafka.KafkaClients;
import dev.lockstep.lab.support.Waiting;
import java.io.Reader;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Predicate;

/**
 * A topic in Lockstep.
 *
 * @param addedClients those of {@link #onNewConnections}, which close with the topic
 * @param kafka if present, its records go through these, and only administration is native
 */
record LockstepTopic(
    LockstepCluster cluster,
    Lockstep client,
    List<Lockstep> addedClients,
    Optional<KafkaClients> kafka,
    String name,
    int partitions)
    implements Topic {
  private static final int BATCH_BYTES = 1 << 20;
  private static final int BUFFER_BYTES = 64 << 20;
  private static final Duration LINGER = Duration.ofMillis(10);
  private static final Duration SHORT_LINGER = Duration.ofMillis(5);
  private static final int FETCH_BYTES = 3 << 20;
  private static final int POLL_RECORDS = 5000;

  static String describe(ProducerProfile profile) {
    return switch (profile) {
      case THROUGHPUT ->
          "maxBatchBytes=%s, bufferBytes=%s, linger=%s ms"
              .formatted(BATCH_BYTES, BUFFER_BYTES, LINGER.toMillis());
      case LATENCY -> "linger=%s ms".formatted(SHORT_LINGER.toMillis());
      case MANY_PARTITIONS ->
          "deliveryTimeout=%s s".formatted(ProducerProfile.LONG_DELIVERY.toSeconds());
      case DEFAULTS, ONE_IN_FLIGHT, FAILOVER, TRANSACTIONS -> "Defaults";
    };
  }

  static String describeConsumer() {
    return "fetchBytes=%s, maxPollRecords=%s".formatted(FETCH_BYTES, POLL_RECORDS);
  }

  @Override
  public ProducerDriver producer(ProducerProfile profile) {
    if (kafka.isPresent()) {
      return kafka.get().producer(profile);
    }
    ProducerBuilder builder = client.producer();
    if (profile == ProducerProfile.THROUGHPUT) {
      builder.maxBatchBytes(BATCH_BYTES).bufferBytes(BUFFER_BYTES).linger(LINGER);
    } else if (profile == ProducerProfile.LATENCY) {
      builder.linger(SHORT_LINGER);
    } else if (profile == ProducerProfile.MANY_PARTITIONS) {
      builder.deliveryTimeout(ProducerProfile.LONG_DELIVERY);
    }
    return new LockstepProducerDriver(builder.build());
  }

  @Override
  public TransactionDriver transactions() {
    return kafka.isPresent()
        ? kafka.get().transactions(name)
        : new LockstepTransactions(client.producer().buildTransactional(name));
  }

  @Override
  public Reader reader() {
    if (kafka.isPresent()) {
      return kafka.get().reader(this);
    }
    Consumer consumer =
        client.consumer().fetchBytes(FETCH_BYTES).maxPollRecords(POLL_RECORDS).build();
    consumer.assign(consumer.partitionsOf(name));
    return readerOf(consumer);
  }

  @Override
  public Member member() {
    if (kafka.isPresent()) {
      return kafka.get().member(this);
    }
    GroupConsumer member = client.consumer().buildInGroup(name);
    member.subscribe(List.of(name));
    return new Member(readerOf(member), () -> member.assignment().size());
  }

  private static Reader readerOf(RecordReader consumer) {
    BiConsumer<Duration, Sink> poll =
        (timeout, sink) -> {
          for (ConsumerRecord record : consumer.poll(timeout)) {
            byte[] value = record.value();
            sink.accept(record.partition(), value == null ? new byte[0] : value);
          }
        };
    return new Reader(poll, consumer::close);
  }

  @Override
  public synchronized Topic onNewConnections() {
    if (kafka.isPresent()) {
      return this;
    }
    Lockstep added = cluster.clients().build();
    addedClients.add(added);
    return new LockstepTopic(cluster, added, List.of(), kafka, name, partitions);
  }

  @Override
  public long leaderEpochs() {
    return status().stream().mapToLong(TopicStatus.Partition::term).sum();
  }

  @Override
  public List<String> replicasOfFirstPartition() {
    TopicStatus.Partition partition = status().get(0);
    String leader = partition.leader().orElseThrow();
    return partition.replicas().stream()
        .map(TopicStatus.Replica::node)
        .sorted(comparing(node -> !node.equals(leader)))
        .toList();
  }

  @Override
  public void awaitReplicated() {
    awaitEach(replica -> replica.inSync() && replica.lag().orElse(1) == 0);
  }

  @Override
  public void awaitInSync() {
    awaitEach(TopicStatus.Replica::inSync);
  }

  @Override
  public boolean isInSync() {
    return holdsForEach(TopicStatus.Replica::inSync);
  }

  private void awaitEach(Predicate<TopicStatus.Replica> condition) {
    cluster.await("Lockstep's replicas to be in sync", () -> holdsForEach(condition));
  }

  private boolean holdsForEach(Predicate<TopicStatus.Replica> condition) {
    return status().stream().allMatch(p -> p.replicas().stream().allMatch(condition));
  }

  private List<TopicStatus.Partition> status() {
    return client.admin().describeTopic(name).partitions();
  }

  @Override
  public void holdCompaction() {
    client.admin().alterTopic(name, HOLD, Set.of());
  }

  /** A round takes in everything up to the end. */
  @Override
  public void sealWith(Runnable writeOne) {
    writeOne.run();
  }

  @Override
  public void compactTo(long offset) {
    client.admin().alterTopic(name, RELEASE, Set.of());
    Waiting.until(
        "Lockstep to compact", () -> status().get(0).compaction().cleanedOffset() >= offset);
  }

  @Override
  public synchronized void close() {
    addedClients.forEach(Lockstep::close);
    client.admin().deleteTopic(name);
  }
}
