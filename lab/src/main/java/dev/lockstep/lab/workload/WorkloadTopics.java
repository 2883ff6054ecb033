package dev.lockstep.lab.workload;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.history.CleanupPolicy;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** What a run writes to. Every partition has three replicas. */
public final class WorkloadTopics {
  static final ImmutableList<TopicPartition> LOG = partitions("log", 2);
  static final ImmutableList<TopicPartition> EXPIRING = partitions("expiring", 1);
  static final ImmutableList<TopicPartition> TABLE = partitions("table", 2);

  /** Written only on conditions: on a key's offset, and on the end offset. */
  static final TopicPartition REGISTERS = new TopicPartition("registers", 0);

  static final TopicPartition LEDGER = new TopicPartition("ledger", 0);

  public static final ImmutableList<TopicPartition> PARTITIONS =
      ImmutableList.copyOf(Iterables.concat(LOG, EXPIRING, TABLE, List.of(REGISTERS, LEDGER)));

  static final ImmutableMap<String, CleanupPolicy> POLICIES =
      ImmutableMap.of(
          "log", CleanupPolicy.KEEP_ALL,
          "expiring", CleanupPolicy.keepFor(Duration.ofSeconds(20)),
          "table", CleanupPolicy.COMPACT,
          "registers", CleanupPolicy.COMPACT,
          "ledger", CleanupPolicy.KEEP_ALL);

  private WorkloadTopics() {}

  static void createIn(LockstepCluster cluster) {
    POLICIES.forEach(
        (name, policy) -> {
          int count = (int) PARTITIONS.stream().filter(p -> p.topic().equals(name)).count();
          cluster.create(
              NewTopic.named(name).withPartitions(count).withSettings(policy.settings()));
        });
  }

  static CleanupPolicy policyOf(TopicPartition partition) {
    return requireNonNull(POLICIES.get(partition.topic()));
  }

  public static TopicStatus.Partition describe(Lockstep client, TopicPartition partition) {
    return client.admin().describeTopic(partition.topic()).partitions().get(partition.partition());
  }

  static ImmutableList<TopicPartition> partitions(String topic, int count) {
    return ImmutableList.copyOf(
        IntStream.range(0, count).mapToObj(n -> new TopicPartition(topic, n)).iterator());
  }
}
