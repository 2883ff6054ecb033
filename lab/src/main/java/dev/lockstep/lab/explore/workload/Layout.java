package dev.lockstep.lab.explore.workload;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Policy;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The topic that every schedule writes to.
 *
 * @param journalBytes after how much a node snapshots, and how much Raft log it keeps
 */
public record Layout(int partitions, int replicas, Policy policy, long journalBytes) {
  public static final String TOPIC = "orders";

  /** One partition on three nodes, with a journal that no schedule fills. */
  public static final Layout USUAL = new Layout(1, 3, Policy.KEEP_ALL, 256 << 20);

  public Layout withPartitions(int count) {
    return new Layout(count, replicas, policy, journalBytes);
  }

  public Layout withReplicas(int count) {
    return new Layout(partitions, count, policy, journalBytes);
  }

  public Layout withPolicy(Policy other) {
    return new Layout(partitions, replicas, other, journalBytes);
  }

  public Layout withJournalBytes(long bytes) {
    return new Layout(partitions, replicas, policy, bytes);
  }

  public List<TopicPartition> all() {
    return IntStream.range(0, partitions)
        .mapToObj(number -> new TopicPartition(TOPIC, number))
        .toList();
  }
}
