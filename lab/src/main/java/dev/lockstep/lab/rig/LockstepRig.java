package dev.lockstep.lab.rig;

import static java.util.stream.Collectors.toSet;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.DescribeTopicRequest;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.producer.Acks;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.Policy;
import dev.lockstep.lab.history.Reading;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.Rack;
import dev.lockstep.lab.system.LockstepCluster;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** Lockstep with its default settings. */
final class LockstepRig implements Rig {
  /** Kafka's default, so that a burst is one batch in both. */
  static final Duration LINGER = Duration.ofMillis(5);

  private final Rack rack;
  private final Acks acks;
  private final LockstepCluster cluster;
  private final Lockstep client;

  LockstepRig(Rack rack, Acks acks) {
    this.rack = rack;
    this.acks = acks;
    cluster = LockstepCluster.start(rack, JVM, Map.of());
    client = Lockstep.builder().servers(cluster.servers()).build();
  }

  @Override
  public void createTopic(Policy policy) {
    cluster.create(NewTopic.named(PARTITION.topic()).withSettings(policy.settings()));
  }

  @Override
  public Pen newPen(String name, Recorder recorder) {
    return new LockstepPen(name, client.producer().acks(acks).linger(LINGER).build(), recorder);
  }

  @Override
  public Transactor newTransactor(String id) {
    return new LockstepTransactor(client.producer().acks(acks).buildTransactional(id));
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
  public Belief ask(String node) {
    PartitionStatus status = statusAt(node);
    return new Belief(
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
    ManagedChannel channel =
        Grpc.newChannelBuilder(cluster.addressOf(node), InsecureChannelCredentials.create())
            .proxyDetector(address -> null)
            .build();
    try {
      return AdminGrpc.newBlockingStub(channel)
          .withDeadlineAfter(ANSWER_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
          .describeTopic(DescribeTopicRequest.newBuilder().setName(PARTITION.topic()).build())
          .getPartitions(PARTITION.partition());
    } finally {
      channel.shutdownNow();
    }
  }

  @Override
  public List<Entry> served(String node) {
    long end =
        statusAt(node).getReplicasList().stream()
            .filter(replica -> replica.getNode().equals(node) && replica.hasEndOffset())
            .findAny()
            .orElseThrow()
            .getEndOffset();
    try (var reader =
        new LockstepReader(node, client.consumer().replica(node), PARTITION, any -> {})) {
      reader.readTo(end);
      return reader.reading(Reading.Kind.REPLICA).entries();
    }
  }

  @Override
  public List<Stored> stored(String node) {
    return new JournalFiles(rack.dataOf(node)).records();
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
