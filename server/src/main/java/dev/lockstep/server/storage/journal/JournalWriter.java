package dev.lockstep.server.storage.journal;

import com.google.common.collect.Iterables;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.server.runtime.concurrent.WakeUps;
import dev.lockstep.server.storage.journal.WriteQueue.Write;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** The journal's only writer thread. It group-commits whatever is queued as one sync batch. */
final class JournalWriter implements AutoCloseable {
  /** How long a last sync batch waits for its seal: an empty one that proves it was synced. */
  private static final Duration SEAL_AFTER = Duration.ofMillis(200);

  /** How long after that the manifest records the head's length, which costs two fsyncs more. */
  private static final Duration RECORD_LENGTH_AFTER = Duration.ofSeconds(1);

  private static final long IDLE = Long.MIN_VALUE;

  private final Segments segments;
  private final WriteQueue queue;
  private final TailCache cache;
  private final JournalOptions options;
  private final Consumer<StorageException> onFailure;
  private final Thread thread = new Thread(this::run, "journal");

  private SegmentWriter head;
  private long sequence;
  private volatile long writtenBytes;
  private volatile long durableSequence;
  private volatile long durableEnd;
  private volatile long busySinceNanos = IDLE;

  JournalWriter(
      Segments segments,
      JournalRecovery.Tail tail,
      WriteQueue queue,
      TailCache cache,
      JournalOptions options,
      Consumer<StorageException> onFailure)
      throws IOException {
    this.segments = segments;
    this.queue = queue;
    this.cache = cache;
    this.options = options;
    this.onFailure = onFailure;
    sequence = tail.nextSequence();
    durableSequence = sequence - 1;
    if (tail.syncedBytes() > segments.manifest().headBytes()) {
      // The torn sync batch to be cut off may be the only proof that a damaged one was synced.
      segments.recordHeadBytes(tail.syncedBytes());
    }
    SegmentWriter.repairTail(headPath(), tail, options.disk());
    head = openHead();
    thread.setDaemon(true);
  }

  void start() {
    thread.start();
  }

  long writtenBytes() {
    return writtenBytes;
  }

  long durableSequence() {
    return durableSequence;
  }

  /** The address after the last sync batch that was written since startup; 0 if none was. */
  long durableEnd() {
    return durableEnd;
  }

  Duration stalledFor() {
    long since = busySinceNanos;
    return since == IDLE ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - since);
  }

  private void run() {
    List<Write> writes = List.of();
    try {
      boolean sealed = isLengthRecorded();
      while (!(isLengthRecorded() && queue.isFinished())) {
        Duration timeout = sealed ? RECORD_LENGTH_AFTER : SEAL_AFTER;
        writes =
            queue.take(SyncBatch.MAX_FRAME_BYTES, isLengthRecorded() ? Duration.ZERO : timeout);
        if (!writes.isEmpty() || !sealed) {
          writeSyncBatch(writes);
          sealed = writes.isEmpty();
        } else if (!isLengthRecorded()) {
          recordLength();
        }
      }
    } catch (IOException | InterruptedException | RuntimeException | Error e) {
      // After a failed fsync the kernel may have dropped the pages, and a retry would falsely
      // succeed.
      fail(writes, new StorageException("Cannot write the journal", e));
    }
  }

  private boolean isLengthRecorded() {
    return segments.manifest().headBytes() == head.size();
  }

  /** Writes queue up behind it, so a disk that hangs here is stalled too. */
  private void recordLength() throws IOException {
    busySinceNanos = System.nanoTime();
    segments.recordHeadBytes(head.size());
    busySinceNanos = IDLE;
  }

  private void writeSyncBatch(List<Write> writes) throws IOException {
    busySinceNanos = System.nanoTime();
    List<JournalFrame> frames = writes.stream().map(Write::frame).toList();
    int bytes = SyncBatch.bytesFor(frames);
    if (head.size() > 0 && head.size() + bytes > options.segmentBytes()) {
      head.close();
      segments.startNext(sequence);
      head = openHead();
    }
    long address = Location.address(segments.manifest().head(), head.size());
    ByteBuffer batch = cache.reserve(address, bytes);
    List<Location> locations =
        SyncBatch.write(frames, batch, address, sequence++, segments.manifest().salt());
    head.appendDurably(batch);
    writtenBytes = writtenBytes() + bytes;
    durableEnd = address + bytes;
    if (!writes.isEmpty()) {
      durableSequence = sequence - 1;
    }
    busySinceNanos = IDLE;
    WakeUps.holdDuring(
        () -> {
          for (int i = 0; i < writes.size(); i++) {
            writes.get(i).durable().complete(locations.get(i));
          }
        });
  }

  private SegmentWriter openHead() throws IOException {
    return new SegmentWriter(headPath(), options.disk(), options.directIo());
  }

  private Path headPath() {
    return segments.path(segments.manifest().head());
  }

  private void fail(List<Write> inFlight, StorageException failure) {
    queue.close();
    onFailure.accept(failure);
    Iterables.concat(inFlight, queue.poll(Long.MAX_VALUE))
        .forEach(write -> write.durable().completeExceptionally(failure));
  }

  /** Writes what is waiting, and seals it. */
  @Override
  public void close() throws IOException {
    queue.close();
    Uninterruptibles.joinUninterruptibly(thread);
    head.close();
  }
}
