package dev.lockstep.client.producer;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.lockstep.client.consumer.GroupOffsets;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import java.util.concurrent.CompletableFuture;

/**
 * Sends records to any partitions, and a group's offsets, so that all of them count or none does.
 *
 * <pre>{@code
 * try (TransactionalProducer producer = lockstep.producer().buildTransactional("checkout")) {
 *   producer.begin();
 *   producer.send(ProducerRecord.of("orders", bytes("order-17"), bytes("paid")));
 *   producer.send(ProducerRecord.of("stock", bytes("tea"), bytes("-1")));
 *   producer.commit();
 * }
 * }</pre>
 *
 * <h2>When a call fails</h2>
 *
 * <ul>
 *   <li>{@code PRODUCER_FENCED}: a later producer has the transactional id. Close this one.
 *   <li>A retriable failure of {@link #commit} with {@link Outcome#UNKNOWN}: call it again.
 *   <li>{@code TRANSACTION_OUT_OF_ORDER} from a call made at the wrong time: nothing has changed.
 *   <li>Any other: the transaction can no longer commit. Call {@link #abort}, and begin again.
 * </ul>
 *
 * <h2>Threads</h2>
 *
 * <p>It is for one thread at a time, and not for its own callbacks. Any thread may {@link #close}
 * it. Order, batching and retries are as for a {@link Producer}.
 */
public interface TransactionalProducer extends AutoCloseable {
  /** Starts a transaction. Its timeout runs from its first write. */
  void begin();

  /**
   * Queues a record. There is no need to watch the future: if it fails, so does the commit.
   *
   * @return completes once the record is stored, which is not yet to say that it counts
   */
  @CanIgnoreReturnValue
  CompletableFuture<Acknowledgement> send(ProducerRecord record);

  /**
   * Makes a member's offsets a part of the transaction.
   *
   * @throws LockstepException with {@code NOT_OWNER} if the member has lost one of the partitions
   */
  void addOffsets(GroupOffsets offsets);

  /**
   * Waits for the records, and then until every partition shows them as committed.
   *
   * @throws WriteException whose outcome is that of the whole transaction
   */
  void commit();

  /** Makes sure that nothing of the transaction ever counts. If it fails, call it again. */
  void abort();

  /** Aborts a transaction that is open. One whose commit is in doubt is left as it is. */
  @Override
  void close();
}
