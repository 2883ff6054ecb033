package dev.lockstep.client.consumer;

import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.records.TopicPartition;
import java.util.Collection;
import java.util.Set;

/**
 * A member of a consumer group. It shares topics with the other members, and resumes from the
 * group's committed offsets. A rebalance moves only the partitions that change owner.
 *
 * <pre>{@code
 * try (GroupConsumer member = lockstep.consumer().buildInGroup("billing")) {
 *   member.subscribe(List.of("orders"));
 *   while (running.getAsBoolean()) {
 *     member.poll(Duration.ofMillis(100)).forEach(handler);
 *   }
 *   member.commit();
 * }
 * }</pre>
 *
 * <h2>At least once</h2>
 *
 * <p>Polling again says that the records of the poll before are dealt with, and only those are
 * committed automatically. So after a crash or an exception, records are read again and not
 * skipped. For exactly once, commit manually and put {@link #offsets} in a transaction.
 *
 * <h2>One owner</h2>
 *
 * <p>A poll returns records only of partitions that no other member owns at that moment. A member
 * that then stalls for its session timeout may lose them, and its late commit is refused. It joins
 * again by itself.
 *
 * <h2>Pausing</h2>
 *
 * <p>A member that cannot take more records can {@link #pause} partitions, and keeps them as long
 * as it goes on polling. A rebalance may still take one away, and any that it gains is not paused.
 *
 * <h2>Threads</h2>
 *
 * <p>A member is for one thread at a time, but any thread may {@link #close} it. Heartbeats go on
 * between polls. Order, missed deletes and retries are as for a {@link Consumer}.
 */
public interface GroupConsumer extends RecordReader {
  /** Joins the group, or changes the topics. Partitions come during later polls. */
  default void subscribe(Collection<String> topics) {
    subscribe(topics, new AssignmentListener() {});
  }

  /** As {@link #subscribe(Collection)}, with a listener. */
  void subscribe(Collection<String> topics, AssignmentListener listener);

  /** The partitions that it was reading when the last poll ended. */
  Set<TopicPartition> assignment();

  /**
   * Whether it has joined, and reads every partition that it has been granted. Until then, an empty
   * {@link #assignment} does not mean that it gets none.
   */
  boolean isAssignmentComplete();

  /**
   * Makes the positions the group's offsets, all or none, and waits until they are durable. After a
   * retriable failure they may have been stored, and it is safe to call again.
   *
   * @throws LockstepException with {@code NOT_OWNER} if some of the records polled since the last
   *     commit are in a partition that it has lost, whose next owner reads them again
   */
  void commit();

  /**
   * The positions, for a transaction to commit. They are returned again until one has. After an
   * abort, send the same output again or call {@link #rewind}.
   *
   * @throws LockstepException as {@link #commit} does
   * @throws IllegalStateException unless commits are manual
   */
  GroupOffsets offsets();

  /**
   * Goes back to the group's offsets, so that what was not committed is read again. Until a later
   * poll has found them, the partitions have no position and take no seek.
   */
  void rewind();

  /**
   * Hands its partitions to the others. With automatic commits, it first commits all but the last
   * poll's records.
   */
  @Override
  void close();
}
