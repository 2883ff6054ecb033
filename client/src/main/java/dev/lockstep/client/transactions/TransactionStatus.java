package dev.lockstep.client.transactions;

import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.OptionalLong;

/**
 * A transaction in full.
 *
 * @param partitions ordered by topic and number, without those that the caller may not see
 */
public record TransactionStatus(TransactionOverview overview, List<Partition> partitions) {
  /**
   * One partition that takes part. Group offsets show as one of the topic {@code @coordinators}.
   *
   * @param firstOffset of the transaction's records, which committed reads do not pass; empty if it
   *     has none open there, or the leader did not answer
   */
  public record Partition(TopicPartition partition, OptionalLong firstOffset) {}
}
