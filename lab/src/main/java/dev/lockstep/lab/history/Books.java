package dev.lockstep.lab.history;

import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What the consumer groups and the transactions of a run did. Times are the history's.
 *
 * @param transfers the ids in the input, if that could be read to its end
 * @param audited those of them that the group without transactions was given
 */
public record Books(
    Optional<Set<Long>> transfers,
    Set<Long> audited,
    List<Deal> deals,
    List<Statement> statements,
    List<Tenure> tenures,
    List<Mark> marks,
    List<Horizon> horizons) {
  /** One record of a transaction. An account gains the amount. */
  public record Posting(long deal, long transfer, String account, long amount) {}

  /** One transaction, and what its producer was told. */
  public record Deal(long id, Write.Fate fate, List<Posting> postings) {}

  /**
   * What one reader of committed records was given.
   *
   * @param whole whether it read everything, after the last transaction
   * @param latest by account, the posting that a compacted topic had last for it
   */
  public record Statement(
      String reader, boolean whole, List<Posting> postings, Map<String, Posting> latest) {}

  /**
   * From when a member was told of a partition, to the start of its last poll that gave records.
   */
  public record Tenure(String group, TopicPartition partition, String member, long from, long to) {}

  /** A group's offset, as a commit set it or a question found it between the two times. */
  public record Mark(
      String group, TopicPartition partition, long offset, boolean read, long from, long to) {}

  /** A partition's last stable offset and its end, long after the last transaction's timeout. */
  public record Horizon(TopicPartition partition, long stableOffset, long endOffset) {}

  public static final Books NONE =
      new Books(Optional.empty(), Set.of(), List.of(), List.of(), List.of(), List.of(), List.of());
}
