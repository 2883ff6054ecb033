package dev.lockstep.lab.driver.lockstep;

import static java.util.stream.Collectors.toSet;

import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.producer.Acks;
import dev.lockstep.lab.driver.PartitionDriver;
import dev.lockstep.lab.driver.ProducerDriver;
import dev.lockstep.lab.driver.ReplicaView;
import dev.lockstep.lab.driver.TransactionDriver;
import dev.lockstep.lab.history.CleanupPolicy;
import dev.lockstep.lab.history.PartitionRead;
import dev.lockstep.lab.history.ReadRecord;
import dev.lockstep.lab.host.Testbed;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/** Lockstep with its default settings. */
public sealed class LockstepPartition implements PartitionDriver permits LockstepKafkaPartition {
  /** Kafka's default, so that a burst is one batch in both. */
  public static final Duration LINGER = Duration.ofMillis(5);

  private final Testbed testbed;
  private final Acks acks;
  final LockstepCluster cluster;
  private final Lockstep client;

  public LockstepPartition(Testbed testbed, Acks acks) {
    this(testbed, acks, /* withKafka= */ false);
  }

  LockstepPartition(Testbed testbed, Acks acks, boolean withKafka) {
    this.testbed = testbed;
    this.acks = acks;
    cluster = LockstepCluster.forFaults(testbed, Map.of(), List.of(), withKafka);
    client = cluster.clientBuilder().build();
  }

  @Override
  public void createTopic(CleanupPolicy policy) {
    cluster.create(NewTopic.named(PARTITION.topic()).withSettings(policy.settings()));
  }

  @Override
  public ProducerDriver newProducer() {
    return new LockstepProducerDriver(client.producer().acks(acks).linger(LINGER).build());
  }

  @Override
  public TransactionDriver newTransactionDriver(String id) {
    return new LockstepTransactions(client.producer().acks(acks).buildTransactional(id));
  }

  @Override
  public void alterTopic(Map<String, String> settings) {
    client.admin().alterTopic(PARTITION.topic(), settings, Set.of());
  }

  @Override
  public boolean hasCleanedTransactionAt(String node, long offset) {
    return statusAt(node).getCompaction().getCleanedOffset() > offset;
  }

  @Override
  public ReplicaView ask(String node) {
    PartitionStatus status = statusAt(node);
    return new ReplicaView(
        Optional.of(status.getLeader()).filter(leader -> !leader.isEmpty()),
        status.getPreferredLeader(),
        status.getTerm(),
        status.getReplicasList().stream()
            .filter(ReplicaStatus::getInSync)
            .map(ReplicaStatus::getNode)
            .collect(toSet()),
        status.hasEndOffset() ? OptionalLong.of(status.getEndOffset()) : OptionalLong.empty(),
        status.getCompaction().getBlockedByList());
  }

  /** Over a channel of its own, since the client chooses for itself whom it asks. */
  private PartitionStatus statusAt(String node) {
    try (var endpoint = Endpoint.open(node, cluster.addressOf(node), ANSWER_TIMEOUT)) {
      return endpoint.describe(PARTITION.topic()).get(PARTITION.partition());
    }
  }

  @Override
  public List<ReadRecord> served(String node) {
    long end =
        statusAt(node).getReplicasList().stream()
            .filter(replica -> replica.getNode().equals(node) && replica.hasEndOffset())
            .findAny()
            .orElseThrow()
            .getEndOffset();
    try (var reader =
        new PartitionReader(node, client.consumer().replica(node), PARTITION, any -> {})) {
      reader.readTo(end);
      return reader.reading(PartitionRead.Scope.REPLICA).entries();
    }
  }

  @Override
  public List<StoredRecord> stored(String node) {
    return new JournalFiles(testbed.dataOf(node)).records();
  }

  @Override
  public void moveLeadership(String to) {
    client.admin().transferLeader(PARTITION, to);
  }

  /** A node makes its own directory. */
  @Override
  public void prepareEmptyDisk(String node) {}

  @Override
  public void recover() {
    client.admin().recover(client.admin().planRecovery());
  }

  @Override
  public void close() {
    client.close();
    cluster.close();
  }
}
