package dev.lockstep.client.backup;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/** A file that is written under another name, and takes its own only if that is free. */
final class PendingFile implements Closeable {
  private final Path target;
  private final Path directory;
  private final Path path;
  private final FileChannel channel;

  PendingFile(Path target) throws IOException {
    // Publishing would find this out too, but only after all the work.
    if (Files.exists(target, NOFOLLOW_LINKS)) {
      throw new FileAlreadyExistsException(target.toString());
    }
    this.target = target;
    directory = Objects.requireNonNull(target.toAbsolutePath().getParent());
    path = Files.createTempFile(directory, "lockstep-backup-", ".partial");
    channel = FileChannel.open(path, WRITE);
  }

  Path path() {
    return path;
  }

  FileChannel channel() {
    return channel;
  }

  void publish() throws IOException {
    channel.force(true);
    try {
      // Unlike a rename, a link can never replace a file that has appeared meanwhile.
      Files.createLink(target, path);
    } catch (FileSystemException | UnsupportedOperationException takenOrWithoutLinks) {
      // It looks first, and so refuses a name that is taken as well.
      Files.move(path, target);
    }
    Files.deleteIfExists(path);
    try (FileChannel names = FileChannel.open(directory)) {
      names.force(true);
    }
  }

  @Override
  public void close() throws IOException {
    try (channel) {
      Files.deleteIfExists(path);
    }
  }
}
