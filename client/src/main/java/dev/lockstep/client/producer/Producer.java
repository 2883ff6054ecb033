package dev.lockstep.client.producer;

import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/**
 * An idempotent producer: it sends records, once each and in order.
 *
 * <pre>{@code
 * try (Producer producer = lockstep.producer().compression(Compression.LZ4).build()) {
 *   var sent = new ArrayList<CompletableFuture<Acknowledgement>>();
 *   for (String payment : payments) {
 *     sent.add(producer.send(ProducerRecord.of("orders", bytes("order-17"), bytes(payment))));
 *   }
 *   return sent.stream().map(CompletableFuture::join).toList();
 * }
 * }</pre>
 *
 * <h2>Ordering</h2>
 *
 * <p>Records for one partition are stored in the order in which {@link #send} took them, through
 * retries and changes of leader. Equal keys choose the same partition, as long as the number of
 * partitions stays the same. A record that fails does not stop those after it. If its outcome is
 * unknown, it is either in its place in that order or not in the log at all.
 *
 * <h2>Retries</h2>
 *
 * <p>The producer retries by itself until the delivery timeout, and the partition deduplicates the
 * retries. A record that the <em>caller</em> sends again is a new record. That is safe after {@link
 * Outcome#NOT_WRITTEN}, and may make a duplicate after {@link Outcome#UNKNOWN}.
 *
 * <h2>Blocking</h2>
 *
 * <p>{@link #send} returns without waiting for the cluster, except to look up a topic that is new
 * to it, or while the buffer is full (backpressure). Records gather into batches while earlier ones
 * are on their way, so send many before waiting for any.
 *
 * <h2>Threads</h2>
 *
 * <p>A producer is safe for many threads, and sharing one makes larger batches. Futures complete on
 * its one callback thread, in order for each partition. A slow callback delays the others and, in
 * the end, fills the buffer. A callback must not wait for its own producer: there, {@link #flush},
 * {@link #close()} and waiting on an unfinished future of this producer throw {@link
 * IllegalStateException}, and {@link #send} fails at once if the buffer is full.
 */
public interface Producer extends AutoCloseable {
  /**
   * Queues a record. Cancelling the future does not withdraw it.
   *
   * @return completes once the record is durable, or else with a {@link WriteException}
   * @throws IllegalStateException if the producer is closed
   */
  CompletableFuture<Acknowledgement> send(ProducerRecord record);

  /**
   * As {@link #send(ProducerRecord)}, but without a future, which spares the garbage collector when
   * records are small and many. For a record that is refused at once, the callback runs on this
   * thread.
   */
  default void send(ProducerRecord record, SendCallback callback) {
    var unused =
        send(record)
            .whenComplete(
                (acknowledgement, failure) ->
                    callback.completed(
                        acknowledgement,
                        (WriteException)
                            (failure instanceof CompletionException
                                ? failure.getCause()
                                : failure)));
  }

  /**
   * Waits until every record sent so far is acknowledged or has failed, and its callbacks have run.
   * Failures are reported through the futures and callbacks alone.
   */
  void flush();

  /**
   * Flushes for at most the timeout, fails the records that are left, and gives their callbacks up
   * to five seconds.
   */
  void close(Duration timeout);

  /** Flushes and closes. */
  @Override
  void close();
}
