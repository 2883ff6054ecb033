package dev.lockstep.lab.history;

import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** What the consumer groups and the transactions of a run did. */
public interface BankEvent extends HistoryEvent {
  /**
   * One record of a transaction. An account gains the amount.
   *
   * @param transfer negative if its writer made it up, and did not take it from the input
   */
  record Posting(long transaction, long transfer, String account, long amount) {}

  /** One transaction, and the outcome that its producer saw. */
  record Transaction(long id, Write.Outcome outcome, List<Posting> postings) implements BankEvent {}

  /** The ids in the input topic, once it has been read to its end. */
  record Input(Set<Long> transfers) implements BankEvent {}

  /** The consumer group without transactions has handled this transfer. */
  record Consumed(long transfer) implements BankEvent {}

  /**
   * What one reader of committed records was given.
   *
   * @param complete whether it read everything, after the last transaction
   * @param latest by account, the posting that a compacted topic had last for it
   */
  record PostingsRead(
      String reader, boolean complete, List<Posting> postings, Map<String, Posting> latest)
      implements BankEvent {
    public Stream<Posting> all() {
      return Stream.concat(postings.stream(), latest.values().stream());
    }
  }

  /** From a partition's assignment to a member, to the start of its last poll that gave records. */
  record Ownership(String group, TopicPartition partition, String member, long from, long to)
      implements BankEvent {}

  /** A consumer group's offset, as it was committed or fetched between the two times. */
  record GroupOffset(
      String group, TopicPartition partition, long offset, boolean fetched, long from, long to)
      implements BankEvent {}

  /** A partition's last stable offset and its end, long after the last transaction's timeout. */
  record StableOffset(TopicPartition partition, long offset, long endOffset) implements BankEvent {
    public boolean isAtEnd() {
      return offset >= endOffset;
    }
  }
}
