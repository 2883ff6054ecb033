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
  private final Path path;
  private final Disk disk;
  private final FileChannel channel;
  private long size;

  SegmentWriter(Path path, Disk disk, boolean direct) throws IOException {
    this.path = path;
    this.disk = disk;
    size = Files.size(path);
    channel = direct ? DirectIo.open(path, WRITE) : FileChannel.open(path, WRITE);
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
    disk.sync(path, channel);
    size += length;
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
