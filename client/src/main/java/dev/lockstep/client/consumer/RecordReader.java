package dev.lockstep.client.consumer;

import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.ResyncRequiredException;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What a {@link Consumer} and a {@link GroupConsumer} can do with the partitions that they have.
 */
public interface RecordReader extends AutoCloseable {
  /** Makes this the next offset to read. If it is out of range, {@link #poll} says so. */
  void seek(TopicPartition partition, long offset);

  /**
   * Goes on from where a bookmark was taken. Its partition must be assigned.
   *
   * @throws LockstepException if it was taken in an earlier topic of the same name
   */
  void seek(Bookmark bookmark);

  /** Moves to the earliest record of each partition, wherever that is when the first is read. */
  void seekToBeginning(Collection<TopicPartition> partitions);

  /** Moves to the {@link #endOffsets end}, as it is after every write acknowledged by now. */
  void seekToEnd(Collection<TopicPartition> partitions);

  /** Moves to the first record whose timestamp is at or after the time, or else to the end. */
  void seekToTime(Collection<TopicPartition> partitions, Instant time);

  /**
   * Returns the records that have arrived as soon as there are any, or none once the timeout has
   * passed.
   *
   * @throws OffsetOutOfRangeException if a position is outside its log; seek to go on
   * @throws ResyncRequiredException if a delete was missed; seek to the beginning to go on
   * @throws LockstepException a retriable one if a partition has been out of reach for the client's
   *     timeout; poll again to keep trying
   */
  List<ConsumerRecord> poll(Duration timeout);

  /**
   * Has polls return no record of these partitions, and no failure of theirs, until they are {@link
   * #resume resumed}. Their positions stay, and a seek or a commit works as ever. A partition stays
   * paused for as long as it stays assigned.
   *
   * @throws IllegalArgumentException if one is not assigned, in which case none is paused
   */
  void pause(Collection<TopicPartition> partitions);

  /**
   * Goes on from the positions of those of these partitions that are paused.
   *
   * @throws IllegalArgumentException if one is not assigned, in which case none is resumed
   */
  void resume(Collection<TopicPartition> partitions);

  /** A copy of the set of partitions that are assigned and paused. */
  Set<TopicPartition> paused();

  /** The next offset to read. A poll also moves it past offsets that hold no record any more. */
  long position(TopicPartition partition);

  /** The position in a form to store, with what it takes to notice a missed delete later. */
  Bookmark bookmark(TopicPartition partition);

  /**
   * The open transaction that keeps a committed read of the partition from going further, as the
   * last poll or {@link #endOffsets} found it. It asks nobody.
   */
  Optional<BlockingTransaction> blockingTransaction(TopicPartition partition);

  /** The lowest offset that can be read in each partition, assigned or not. */
  Map<TopicPartition, Long> beginningOffsets(Collection<TopicPartition> partitions);

  /**
   * The offset that the next record will get in each partition, assigned or not. For a committed
   * read, it is no higher than the first offset of a transaction that is open.
   */
  Map<TopicPartition, Long> endOffsets(Collection<TopicPartition> partitions);

  @Override
  void close();
}
