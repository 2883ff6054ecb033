package dev.lockstep.client.producer;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ErrorTranslator;
import io.grpc.Deadline;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;

/** Accounts for each record from its send until its callbacks have run, and bounds their size. */
final class SendBuffer implements ProducerObserver.Subject {
  /** About what a record's future and one callback take. */
  private static final int RECORD_OVERHEAD_BYTES = 64;

  private final int capacityBytes;
  private final Semaphore freeBytes;
  private final ChunkPool chunks;
  private final CallbackExecutor callbacks;
  private final Map<ProducerBatch, CountDownLatch> unfinished = new ConcurrentHashMap<>();

  SendBuffer(int capacityBytes, CallbackExecutor callbacks) {
    this.capacityBytes = capacityBytes;
    this.freeBytes = new Semaphore(capacityBytes, true);
    this.chunks = new ChunkPool(capacityBytes);
    this.callbacks = callbacks;
  }

  @Override
  public long bufferedBytes() {
    return (long) capacityBytes - freeBytes.availablePermits();
  }

  /** A record larger than the buffer takes all of it. */
  int costOf(int recordSize) {
    return Math.min(recordSize + RECORD_OVERHEAD_BYTES, capacityBytes);
  }

  boolean tryReserve(int recordSize) {
    // Small records must not starve a large one that is waiting.
    return !freeBytes.hasQueuedThreads() && freeBytes.tryAcquire(costOf(recordSize));
  }

  void reserve(int recordSize, Duration maxBlock) {
    // Room is made by the callback thread, which would be waiting for itself.
    long nanos = callbacks.isCurrentThread() ? 0 : NANOSECONDS.convert(maxBlock);
    try {
      if (!freeBytes.tryAcquire(costOf(recordSize), nanos, NANOSECONDS)) {
        throw new LockstepException(
            Reason.BUFFER_FULL,
            "The producer's buffer of %s bytes is full of records that await acknowledgement."
                .formatted(capacityBytes));
      }
    } catch (InterruptedException e) {
      throw ErrorTranslator.interrupted();
    }
  }

  ProducerBatch open(TopicPartition partition, dev.lockstep.api.v1.Compression compression) {
    var batch = new ProducerBatch(partition, compression, chunks);
    unfinished.put(batch, new CountDownLatch(1));
    return batch;
  }

  void acknowledge(ProducerBatch batch, long baseOffset) {
    batch.giveBackChunks();
    finish(batch, () -> batch.acknowledge(baseOffset));
  }

  void fail(ProducerBatch batch, LockstepException cause) {
    WriteException failure = batch.failureFrom(cause);
    finish(batch, () -> batch.fail(failure));
  }

  private void finish(ProducerBatch batch, Runnable runCallbacks) {
    callbacks.execute(
        () -> {
          freeBytes.release(batch.reservedBytes());
          runCallbacks.run();
          CountDownLatch finished = unfinished.remove(batch);
          if (finished != null) {
            finished.countDown();
          }
        });
  }

  /** Waits for the batches that exist now, or until the timeout. */
  void awaitFinished(Duration timeout) throws InterruptedException {
    Deadline deadline = Deadline.after(NANOSECONDS.convert(timeout), NANOSECONDS);
    for (CountDownLatch finished : List.copyOf(unfinished.values())) {
      if (!finished.await(deadline.timeRemaining(NANOSECONDS), NANOSECONDS)) {
        return;
      }
    }
  }
}
