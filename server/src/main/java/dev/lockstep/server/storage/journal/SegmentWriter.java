package dev.lockstep.server.storage.journal;

import static java.nio.file.StandardOpenOption.WRITE;

import dev.lockstep.server.storage.disk.Disk;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** The open head segment. Direct I/O spares a copy and the page cache's write-back. */
final class SegmentWriter implements AutoCloseable {
  /** Up to this size, writing a sync batch's blocks twice costs less than appending them. */
  private static final int SMALL_BYTES = 16 << 10;

  /** So many small sync batches in a row suggest that more will follow. */
  private static final int SMALL_BEFORE_FILLING = 8;

  private final Path path;
  private final Disk disk;
  private final FileChannel channel;
  private final long segmentBytes;
  private long size;
  private long fillerEnd;
  private int smallInARow;

  SegmentWriter(Path path, JournalOptions options) throws IOException {
    this.path = path;
    disk = options.disk();
    segmentBytes = options.segmentBytes();
    size = Files.size(path);
    channel = options.directIo() ? DirectIo.open(path, WRITE) : FileChannel.open(path, WRITE);
  }

  /**
   * Makes the file on disk what recovery saw, which may have been in the page cache alone.
   *
   * <p>The torn sync batch is cut off, so that none of its pages can turn up behind a later one.
   * The last good one is written again, since a failed fsync leaves pages that no later fsync will
   * write.
   */
  static void repairTail(Path path, JournalRecovery.Tail tail, Disk disk) throws IOException {
    try (var file = new RandomAccessFile(path.toFile(), "rw")) {
      var unproven = new byte[Math.toIntExact(tail.bytes() - tail.syncedBytes())];
      file.seek(tail.syncedBytes());
      file.readFully(unproven);
      file.setLength(tail.bytes());
      disk.write(path, file.getChannel(), ByteBuffer.wrap(unproven), tail.syncedBytes());
      disk.sync(path, file.getChannel());
    }
  }

  long size() {
    return size;
  }

  void appendDurably(ByteBuffer batch) throws IOException {
    int length = batch.remaining();
    disk.write(path, channel, batch, size);
    smallInARow = length <= SMALL_BYTES ? Math.min(smallInARow + 1, SMALL_BEFORE_FILLING) : 0;
    if (smallInARow == SMALL_BEFORE_FILLING) {
      fillFrom(size + length);
    }
    disk.sync(path, channel);
    size += length;
  }

  private void fillFrom(long start) throws IOException {
    if (fillerEnd <= start && start + SyncBatch.BLOCK_BYTES <= segmentBytes) {
      ByteBuffer filler = Filler.within(segmentBytes - start);
      fillerEnd = start + filler.remaining();
      disk.write(path, channel, filler, start);
    }
  }

  /** Sync batches that come this seldom are not worth filler. */
  void notePause() {
    smallInARow = 0;
  }

  boolean hasFiller() {
    return fillerEnd > size;
  }

  /** Leaves a file that ends with its last sync batch. */
  void removeFiller() throws IOException {
    if (hasFiller()) {
      channel.truncate(size);
      disk.sync(path, channel);
      fillerEnd = 0;
    }
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
