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

/**
 * Reads committed records from the partitions assigned to it.
 *
 * <pre>{@code
 * try (Consumer consumer = lockstep.consumer().build()) {
 *   List<TopicPartition> partitions = consumer.partitionsOf("orders");
 *   consumer.assign(partitions);
 *   Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
 *   while (partitions.stream().anyMatch(p -> consumer.position(p) < ends.get(p))) {
 *     consumer.poll(Duration.ofMillis(100)).forEach(handler);
 *   }
 * }
 * }</pre>
 *
 * <h2>Ordering</h2>
 *
 * <p>Each partition's records come in offset order, with none repeated and none skipped, through
 * changes of leader. Compaction leaves gaps between offsets. There is no order between partitions.
 * Positions live in the consumer alone: to resume later, store a {@link #bookmark} and {@link
 * #seek(Bookmark) seek} to it.
 *
 * <h2>Missed deletes</h2>
 *
 * <p>A consumer that began at a partition's earliest record, and falls so far behind that a
 * tombstone is purged before it gets there, is told with a {@link ResyncRequiredException}. That
 * holds across bookmarks. After a seek to a later offset, a time or the end, it is not told.
 *
 * <h2>Blocking and retries</h2>
 *
 * <p>{@link #poll} blocks for at most its own timeout, and reconnects as it needs to. Calls that
 * ask the cluster for partitions or offsets retry until the client's timeout. An exception from a
 * poll never moves a position, and the consumer stays usable.
 *
 * <h2>Threads and memory</h2>
 *
 * <p>A consumer is for one thread at a time, but any thread may {@link #close} it. It reads a
 * bounded amount ahead, so a caller may stop polling for as long as it likes.
 */
public interface Consumer extends AutoCloseable {
  /** The partitions that the topic has now, in order. */
  List<TopicPartition> partitionsOf(String topic);

  /**
   * Reads these partitions and no others. Those assigned before keep their positions; new ones
   * start at their earliest record.
   *
   * @throws LockstepException if a topic, a partition or the chosen replica does not exist
   */
  void assign(Collection<TopicPartition> partitions);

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

  /** Moves past every record that was acknowledged before this call. */
  void seekToEnd(Collection<TopicPartition> partitions);

  /** Moves to the first record whose timestamp is at or after the time, or else to the end. */
  void seekToTime(Collection<TopicPartition> partitions, Instant time);

  /**
   * Returns the next records as soon as there are any, or none once the timeout has passed.
   *
   * @throws OffsetOutOfRangeException if a position is outside its log; seek to go on
   * @throws ResyncRequiredException if a delete was missed; seek to the beginning to go on
   * @throws LockstepException a retriable one if a partition has been out of reach for the client's
   *     timeout; poll again to keep trying
   */
  List<ConsumerRecord> poll(Duration timeout);

  /** The next offset to read. A poll also moves it past offsets that hold no record any more. */
  long position(TopicPartition partition);

  /** The position in a form to store, with what it takes to notice a missed delete later. */
  Bookmark bookmark(TopicPartition partition);

  /** The lowest offset that can be read in each partition, assigned or not. */
  Map<TopicPartition, Long> beginningOffsets(Collection<TopicPartition> partitions);

  /** The offset that the next record will get in each partition, assigned or not. */
  Map<TopicPartition, Long> endOffsets(Collection<TopicPartition> partitions);

  /** Stops reading. A poll under way in another thread fails with the reason {@code CLOSED}. */
  @Override
  void close();
}
