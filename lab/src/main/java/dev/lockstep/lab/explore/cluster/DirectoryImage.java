package dev.lockstep.lab.explore.cluster;

import com.google.common.io.MoreFiles;
import dev.lockstep.lab.host.DataFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Copies a data directory as it is at one moment, while RocksDB may be at work in it. */
final class DirectoryImage {
  private static final int MAX_ATTEMPTS = 100;

  private DirectoryImage() {}

  /** RocksDB only adds, extends and removes files, so a copy is good if no length has changed. */
  static void copy(Path from, Path to) throws IOException {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      DataFiles.delete(to);
      Files.createDirectories(to);
      try {
        Map<Path, Long> before = lengths(from);
        for (Path file : before.keySet()) {
          Path copy = to.resolve(from.relativize(file));
          MoreFiles.createParentDirectories(copy);
          Files.copy(file, copy);
        }
        if (lengths(from).equals(before)) {
          return;
        }
      } catch (NoSuchFileException | UncheckedIOException removedMeanwhile) {
        // Try again.
      }
    }
    throw new IOException(from + " kept changing while it was copied");
  }

  static List<Path> filesUnder(Path directory) throws IOException {
    try (Stream<Path> files = Files.walk(directory)) {
      // Closing a channel to a lock file would drop this process's lock on it.
      return files
          .filter(Files::isRegularFile)
          .filter(file -> !file.getFileName().toString().equalsIgnoreCase("lock"))
          .toList();
    }
  }

  private static Map<Path, Long> lengths(Path directory) throws IOException {
    var lengths = new HashMap<Path, Long>();
    for (Path file : filesUnder(directory)) {
      lengths.put(file, Files.size(file));
    }
    return lengths;
  }
}
