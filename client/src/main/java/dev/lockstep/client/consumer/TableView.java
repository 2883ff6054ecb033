package dev.lockstep.client.consumer;

import dev.lockstep.client.errors.LockstepException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/**
 * The latest record of each key of a compacted topic, held in memory and kept up to date.
 *
 * <pre>{@code
 * try (TableView prices = lockstep.consumer().buildTableView("prices")) {
 *   prices.awaitCaughtUp(Duration.ofMinutes(1));
 *   return prices.get(bytes("tea")).map(ConsumerRecord::value);
 * }
 * }</pre>
 *
 * <h2>What a reader sees</h2>
 *
 * <p>A partition appears all at once, when it has been read to its end. If the view falls so far
 * behind that it may have missed a delete, it reads that partition again, and answers from what it
 * had until the new copy is whole. Partitions that are added later are taken in.
 *
 * <p>A key that is in several partitions is taken from the one that it chooses now, or else from
 * the lowest. Records without keys are ignored.
 *
 * <h2>Failures</h2>
 *
 * <p>While a partition is out of reach, the view keeps trying and answers from what it has; see
 * {@link #failure}. Any other failure stops it, as closing does. From then on {@link #get}, {@link
 * #toMap} and {@link #awaitCaughtUp} throw a {@link LockstepException} with the cause.
 *
 * <h2>Threads</h2>
 *
 * <p>A view has a thread of its own, and is safe for many others. It shares its records with every
 * caller, so their arrays must not be changed.
 */
public interface TableView extends AutoCloseable {
  /** The key's latest record, unless that is a tombstone. It never blocks. */
  Optional<ConsumerRecord> get(byte[] key);

  /** A copy of the table. Changes that arrive while it is made may be in it or not. */
  Map<ByteBuffer, ConsumerRecord> toMap();

  /**
   * Waits until the view reflects every record that was acknowledged before this call. It first
   * asks for the end offsets, which may take up to the client's timeout.
   *
   * @throws LockstepException with the reason {@code TIMED_OUT} if the view is still behind
   */
  void awaitCaughtUp(Duration timeout);

  /** Why the view has stopped, or has not reached a partition for the client's timeout. */
  Optional<LockstepException> failure();

  /** How many times a partition had to be read again. */
  long resyncs();

  @Override
  void close();
}
