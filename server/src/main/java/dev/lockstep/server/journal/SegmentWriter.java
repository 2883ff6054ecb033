package dev.lockstep.server.journal;

import static java.nio.file.StandardOpenOption.WRITE;

import dev.lockstep.server.disk.Disk;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;

/** The open head segment. Direct I/O spares a copy and the page cache's write-back. */
final class SegmentWriter implements AutoCloseable {
  private final Path path;
  private final Disk disk;
  private final FileChannel channel;
  private final boolean direct;
  private long size;

  private SegmentWriter(Path path, Disk disk, FileChannel channel, boolean direct, long size) {
    this.path = path;
    this.disk = disk;
    this.channel = channel;
    this.direct = direct;
    this.size = size;
  }

  /**
   * Makes the file on disk what recovery saw, which may have been in the page cache alone.
   *
   * <p>The torn round is cut off, so that none of its pages can turn up behind a later one. The
   * last good one is written again, since a failed fsync leaves pages that no later fsync will
   * write.
   */
  static void settle(Path path, Recovery.Tail tail, Disk disk) throws IOException {
    try (var file = new RandomAccessFile(path.toFile(), "rw")) {
      var unproven = new byte[Math.toIntExact(tail.bytes() - tail.syncedBytes())];
      file.seek(tail.syncedBytes());
      file.readFully(unproven);
      file.setLength(tail.bytes());
      disk.write(path, file.getChannel(), ByteBuffer.wrap(unproven), tail.syncedBytes());
      disk.sync(path, file.getChannel());
    }
  }

  static SegmentWriter open(Path path, Disk disk, boolean tryDirect) throws IOException {
    long size = Files.size(path);
    try {
      if (tryDirect && Round.BLOCK_BYTES % Files.getFileStore(path).getBlockSize() == 0) {
        return new SegmentWriter(path, disk, FileChannel.open(path, WRITE, direct()), true, size);
      }
    } catch (IOException | UnsupportedOperationException | ReflectiveOperationException e) {
      // This file system has no direct I/O. If the cause is another, the next open reports it.
    }
    return new SegmentWriter(path, disk, FileChannel.open(path, WRITE), false, size);
  }

  /** By name, since the option is in a module that a trimmed runtime may lack. */
  private static OpenOption direct() throws ReflectiveOperationException {
    return (OpenOption)
        Class.forName("com.sun.nio.file.ExtendedOpenOption").getField("DIRECT").get(null);
  }

  boolean isDirect() {
    return direct;
  }

  long size() {
    return size;
  }

  void appendDurably(ByteBuffer round) throws IOException {
    int length = round.remaining();
    disk.write(path, channel, round, size);
    disk.sync(path, channel);
    size += length;
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
