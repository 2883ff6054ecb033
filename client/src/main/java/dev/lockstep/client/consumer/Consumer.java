package dev.lockstep.client.consumer;

import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.ResyncRequiredException;
import dev.lockstep.client.records.TopicPartition;
import java.util.Collection;
import java.util.List;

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
 * Positions live in the consumer alone: to resume later, use a {@link GroupConsumer}, or store a
 * {@link #bookmark} and {@link #seek(Bookmark) seek} to it.
 *
 * <h2>Missed deletes</h2>
 *
 * <p>A consumer that falls so far behind that a tombstone is purged before it gets there is told
 * with a {@link ResyncRequiredException}. That holds across bookmarks, from a seek to a time or the
 * end on, and from the first poll after a seek to an offset.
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
public interface Consumer extends RecordReader {
  /** The partitions that the topic has now, in order. */
  List<TopicPartition> partitionsOf(String topic);

  /**
   * Reads these partitions and no others. Those assigned before keep their positions; new ones
   * start at their earliest record.
   *
   * @throws LockstepException if a topic, a partition or the chosen replica does not exist
   */
  void assign(Collection<TopicPartition> partitions);

  /** Stops reading. A poll under way in another thread fails with the reason {@code CLOSED}. */
  @Override
  void close();
}
