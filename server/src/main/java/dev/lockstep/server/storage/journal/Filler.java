package dev.lockstep.server.storage.journal;

import static dev.lockstep.server.storage.journal.SyncBatch.BLOCK_BYTES;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/**
 * Preallocated blocks beyond the last sync batch. An fsync of blocks that the file already has
 * writes no metadata, and takes about half as long as that of an append.
 *
 * <p>They are not zeros, which a damaged sync batch may have become. And they are written, since
 * the first write to space from {@code fallocate} changes metadata all the same.
 */
final class Filler {
  static final int MAX_BYTES = 512 << 10;

  private static final byte VALUE = (byte) 0xa5;
  private static final ByteBuffer BLOCKS = allocate();

  private Filler() {}

  private static ByteBuffer allocate() {
    ByteBuffer blocks = DirectIo.allocate(MAX_BYTES);
    while (blocks.hasRemaining()) {
      blocks.put(VALUE);
    }
    return blocks;
  }

  /** As many whole blocks as fit, up to {@link #MAX_BYTES}. */
  static ByteBuffer within(long room) {
    return BLOCKS.slice(0, (int) Math.min(MAX_BYTES, room / BLOCK_BYTES * BLOCK_BYTES));
  }

  /** The file's size without the filler at its end. A sync batch ends in a header, and so stays. */
  static long sizeWithout(FileChannel file) throws IOException {
    ByteBuffer block = ByteBuffer.allocate(BLOCK_BYTES);
    long end = file.size();
    while (end > 0) {
      long start = (end - 1) / BLOCK_BYTES * BLOCK_BYTES;
      int length = (int) (end - start);
      if (!SegmentScanner.read(file, block, start, length).equals(BLOCKS.slice(0, length))) {
        break;
      }
      end = start;
    }
    return end;
  }
}
