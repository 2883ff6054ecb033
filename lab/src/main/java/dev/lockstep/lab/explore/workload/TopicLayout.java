package dev.lockstep.lab.explore.workload;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.CleanupPolicy;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The topic that every schedule writes to.
 *
 * @param journalBytes after how much a node snapshots, and how much Raft log it keeps
 */
public record TopicLayout(int partitions, int replicas, CleanupPolicy policy, long journalBytes) {
  public static final String TOPIC = "orders";

  /** One partition on three nodes, with a journal that no schedule fills. */
  public static final TopicLayout USUAL = new TopicLayout(1, 3, CleanupPolicy.KEEP_ALL, 256 << 20);

  public TopicLayout withPartitions(int count) {
    return new TopicLayout(count, replicas, policy, journalBytes);
  }

  public TopicLayout withReplicas(int count) {
    return new TopicLayout(partitions, count, policy, journalBytes);
  }

  public TopicLayout withPolicy(CleanupPolicy other) {
    return new TopicLayout(partitions, replicas, other, journalBytes);
  }

  public TopicLayout withJournalBytes(long bytes) {
    return new TopicLayout(partitions, replicas, policy, bytes);
  }

  public List<TopicPartition> all() {
    return IntStream.range(0, partitions)
        .mapToObj(number -> new TopicPartition(TOPIC, number))
        .toList();
  }
}
