package dev.lockstep.server.journal;

import static java.nio.file.StandardOpenOption.WRITE;

import dev.lockstep.server.disk.Disk;
import java.io.IOException;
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
   * Cuts the file to {@code size}, so that no page of a torn round can turn up behind a later one,
   * and syncs it, because a killed process may have left recovered rounds in the page cache alone.
   */
  static SegmentWriter open(Path path, long size, Disk disk, boolean tryDirect) throws IOException {
    try (FileChannel channel = FileChannel.open(path, WRITE)) {
      channel.truncate(size);
      disk.sync(path, channel);
    }
    if (tryDirect && Round.BLOCK_BYTES % Files.getFileStore(path).getBlockSize() == 0) {
      try {
        return new SegmentWriter(path, disk, FileChannel.open(path, WRITE, direct()), true, size);
      } catch (IOException | UnsupportedOperationException | ReflectiveOperationException e) {
        // This file system has no direct I/O. If the cause is another, the next open reports it.
      }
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
