package dev.lockstep.server.storage.journal;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.server.storage.journal.WriteQueue.Write;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** The one thread that writes: it takes what is waiting, syncs it as one round, and says so. */
final class JournalWriter implements AutoCloseable {
  /** How long a last round stays without the empty one that vouches for it. */
  private static final Duration SEAL_AFTER = Duration.ofMillis(200);

  /** How long after that the manifest is told, which costs two fsyncs more. */
  private static final Duration NOTE_AFTER = Duration.ofSeconds(1);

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
      // The torn round that is about to go may be all that vouches for a damaged one before it.
      segments.noteHeadBytes(tail.syncedBytes());
    }
    SegmentWriter.settle(headPath(), tail, options.disk());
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

  /** The address after the last round that was written since the opening; 0 if none was. */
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
      boolean sealed = isNoted();
      while (!(isNoted() && queue.isFinished())) {
        Duration patience = sealed ? NOTE_AFTER : SEAL_AFTER;
        writes = queue.take(SyncBatch.MAX_FRAME_BYTES, isNoted() ? Duration.ZERO : patience);
        if (!writes.isEmpty() || !sealed) {
          writeRound(writes);
          sealed = writes.isEmpty();
        } else if (!isNoted()) {
          segments.noteHeadBytes(head.size());
        }
      }
    } catch (IOException | InterruptedException | RuntimeException | Error e) {
      // After a failed fsync the kernel may have dropped the pages, and a retry would lie.
      fail(writes, new StorageException("Cannot write the journal", e));
    }
  }

  private boolean isNoted() {
    return segments.manifest().headBytes() == head.size();
  }

  private void writeRound(List<Write> writes) throws IOException {
    busySinceNanos = System.nanoTime();
    List<Frame> frames = writes.stream().map(Write::frame).toList();
    int bytes = SyncBatch.bytesFor(frames);
    if (head.size() > 0 && head.size() + bytes > options.segmentBytes()) {
      head.close();
      segments.startNext(sequence);
      head = openHead();
    }
    long address = Location.address(segments.manifest().head(), head.size());
    ByteBuffer round = cache.reserve(address, bytes);
    List<Location> locations =
        SyncBatch.write(frames, round, address, sequence++, segments.manifest().salt());
    head.appendDurably(round);
    writtenBytes = writtenBytes() + bytes;
    durableEnd = address + bytes;
    if (!writes.isEmpty()) {
      durableSequence = sequence - 1;
    }
    busySinceNanos = IDLE;
    for (int i = 0; i < writes.size(); i++) {
      writes.get(i).durable().complete(locations.get(i));
    }
  }

  private SegmentWriter openHead() throws IOException {
    return SegmentWriter.open(headPath(), options.disk(), options.directIo());
  }

  private Path headPath() {
    return segments.path(segments.manifest().head());
  }

  private void fail(List<Write> inHand, StorageException failure) {
    queue.close();
    onFailure.accept(failure);
    inHand.forEach(write -> write.durable().completeExceptionally(failure));
    try {
      queue
          .take(Long.MAX_VALUE, Duration.ZERO)
          .forEach(w -> w.durable().completeExceptionally(failure));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Writes what is waiting, and seals it. */
  @Override
  public void close() throws IOException {
    queue.close();
    Uninterruptibles.joinUninterruptibly(thread);
    head.close();
  }
}
