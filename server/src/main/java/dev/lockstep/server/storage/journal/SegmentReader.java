package dev.lockstep.server.storage.journal;

import static dev.lockstep.server.storage.journal.SyncBatch.BLOCK_BYTES;
import static java.nio.file.StandardOpenOption.READ;

import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.statemachine.store.StorageException;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;

/**
 * Reads bytes from the disk itself, with direct I/O where it works. Consumers mostly have a {@link
 * PageCacheReader} instead.
 */
final class SegmentReader {
  /** After a restart every replica replays at once; this bounds what they hold while waiting. */
  private static final int MAX_READS = 8;

  /** The usual full batch in one read, wherever in a block it starts and ends. */
  private static final int BUFFER_BYTES = (1 << 20) + 2 * BLOCK_BYTES;

  private final boolean direct;
  private final Semaphore permits = new Semaphore(MAX_READS);
  private final Deque<ByteBuffer> spareBuffers = new ConcurrentLinkedDeque<>();

  SegmentReader(boolean direct) {
    this.direct = direct;
  }

  boolean isDirect() {
    return direct;
  }

  /**
   * Fills the target, from its start to its limit. It opens the file each time: no descriptors to
   * bound, and none for an interrupt to close.
   */
  ByteBuffer read(Path segment, long offset, ByteBuffer target) {
    permits.acquireUninterruptibly();
    ByteBuffer buffer = spareBuffers.poll();
    try (FileChannel file = direct ? DirectIo.open(segment, READ) : FileChannel.open(segment)) {
      buffer = buffer != null ? buffer : DirectIo.allocate(BUFFER_BYTES);
      return read(file, offset, target, buffer);
    } catch (IOException e) {
      throw failure(segment, e);
    } finally {
      if (buffer != null) {
        spareBuffers.push(buffer);
      }
      permits.release();
    }
  }

  static RuntimeException failure(Path segment, IOException cause) {
    return cause instanceof EOFException || Files.notExists(segment)
        ? new DamageException(segment + " is missing or cut short.")
        : new StorageException("Cannot read " + segment, cause);
  }

  private static ByteBuffer read(
      FileChannel file, long offset, ByteBuffer target, ByteBuffer buffer) throws IOException {
    int length = target.limit();
    for (int done = 0; done < length; ) {
      int skipped = (int) ((offset + done) % BLOCK_BYTES);
      int blocks = (skipped + length - done + BLOCK_BYTES - 1) / BLOCK_BYTES;
      buffer.clear().limit(Math.min(BUFFER_BYTES, blocks * BLOCK_BYTES));
      int usable = Math.min(file.read(buffer, offset + done - skipped) - skipped, length - done);
      if (usable <= 0) {
        throw new EOFException();
      }
      target.put(done, buffer, skipped, usable);
      done += usable;
    }
    return target;
  }
}
