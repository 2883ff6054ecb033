package dev.lockstep.server.storage.disk;

import static java.nio.file.StandardOpenOption.READ;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** Every call that durability depends on, in one place, where a test can watch or break it. */
public interface Disk {
  Disk REAL = new Disk() {};

  default void write(Path file, FileChannel channel, ByteBuffer bytes, long position)
      throws IOException {
    for (long next = position; bytes.hasRemaining(); ) {
      next += channel.write(bytes, next);
    }
  }

  /** Makes the file's bytes and length durable. */
  default void sync(Path file, FileChannel channel) throws IOException {
    channel.force(/* metaData= */ false);
  }

  /** Makes it durable which files the directory holds. */
  default void syncDirectory(Path directory) throws IOException {
    try (FileChannel channel = FileChannel.open(directory, READ)) {
      channel.force(/* metaData= */ true);
    }
  }

  default void rename(Path from, Path to) throws IOException {
    Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
  }

  default void delete(Path file) throws IOException {
    Files.deleteIfExists(file);
  }

  /** How much more may be written to the file system that holds the directory. */
  default long usableBytes(Path directory) {
    return directory.toFile().getUsableSpace();
  }
}
