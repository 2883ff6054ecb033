package dev.lockstep.client.producer;

import dev.lockstep.client.errors.WriteException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** Sends records, once each and in order. Safe for many threads. */
public interface Producer extends AutoCloseable {
  /**
   * Queues a record. Blocks only while the buffer is full or the topic is first looked up.
   *
   * @return completes once the record is durable, or else with a {@link WriteException}
   * @throws IllegalStateException if the producer is closed
   */
  CompletableFuture<Acknowledgement> send(ProducerRecord record);

  /** Waits until every record sent so far is acknowledged or has failed, and its callbacks ran. */
  void flush();

  /** Flushes for at most the timeout, then fails the records that are left. */
  void close(Duration timeout);

  /** Flushes and closes. */
  @Override
  void close();
}
