package dev.lockstep.client.transactions;

import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.OptionalLong;

/**
 * A transaction in full.
 *
 * @param partitions ordered by topic and number, without those that the caller may not see
 * @param blockedGroups the groups that have reached its records and wait for it to end, ordered by
 *     name, without those that the caller may not see
 * @param blockedGroupsIncomplete whether there are more than the 100 given, or a coordinator did
 *     not answer
 */
public record TransactionStatus(
    TransactionOverview overview,
    List<Partition> partitions,
    List<String> blockedGroups,
    boolean blockedGroupsIncomplete) {
  /**
   * One partition that takes part. Group offsets show as one of the topic {@code @coordinators}.
   *
   * @param firstOffset of the transaction's records, which committed reads do not pass; empty if it
   *     has none open there, or the leader did not answer
   */
  public record Partition(TopicPartition partition, OptionalLong firstOffset) {}
}
