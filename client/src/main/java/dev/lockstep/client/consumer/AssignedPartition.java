package dev.lockstep.client.consumer;

import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.records.TopicPartition;
import org.jspecify.annotations.Nullable;

/** A partition that a member reads, and how far its commits have come. */
final class AssignedPartition {
  final Grant grant;
  final String memberId;
  final TopicPartition partition;

  /** Where the member first stood, to go back to while the group has no offset. */
  @Nullable Bookmark start;

  /** The position after the records that the caller has dealt with. */
  Position handled;

  /** Whether it waits for the group's offset, and so has no position. */
  boolean waiting = true;

  /** Kept here too, because a rewind takes it from the reader for a while. */
  boolean paused;

  // Under the lock, because a transaction's thread reports its commit.
  private Position committed;
  private long committedSequence;

  /** Records are counted, since after a seek the position does not tell whether any were polled. */
  private long polledRecords;

  private long committedRecords;

  AssignedPartition(Grant grant, String memberId) {
    this.grant = grant;
    this.memberId = memberId;
    partition = new TopicPartition(grant.getTopic(), grant.getPartition());
    committed = beginning();
    handled = committed;
  }

  Position beginning() {
    return Position.newBuilder()
        .setTopic(grant.getTopic())
        .setTopicId(grant.getTopicId())
        .setPartition(grant.getPartition())
        .build();
  }

  /** The group's offset, as far as this member knows. */
  synchronized Position committed() {
    return committed;
  }

  synchronized void startAt(Position offset) {
    committed = offset;
    handled = offset;
    waiting = false;
  }

  /** What was polled and not committed will be read again. */
  synchronized void rewind() {
    waiting = true;
    committedRecords = polledRecords;
  }

  synchronized void notePolled() {
    polledRecords++;
  }

  synchronized boolean hasUncommittedRecords() {
    return polledRecords > committedRecords;
  }

  /** With records polled, even the same position is: its commit proves who owned them. */
  synchronized boolean needsCommit(Position position) {
    return !waiting
        && position.hasOffset()
        && (hasUncommittedRecords() || !position.equals(committed));
  }

  /** To run once the position is committed. It covers the records that are polled by now. */
  synchronized Runnable commitCallback(Position position, long sequence) {
    long records = polledRecords;
    return () -> noteCommitted(position, sequence, records);
  }

  private synchronized void noteCommitted(Position position, long sequence, long records) {
    if (sequence > committedSequence) {
      committed = position;
      committedSequence = sequence;
      committedRecords = Math.max(committedRecords, records);
    }
  }
}
