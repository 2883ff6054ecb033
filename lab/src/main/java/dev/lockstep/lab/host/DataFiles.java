package dev.lockstep.lab.host;

import com.google.common.collect.Streams;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.lockstep.lab.support.LabException;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The files of a running node, which come and go while they are looked at. */
public final class DataFiles {
  private static final long WORTH_EVICTING_BYTES = 1 << 20;

  private DataFiles() {}

  /** Without Kafka's indexes, which are sparse files of 10 MiB however little they hold. */
  public static long size(Path directory) {
    return files(directory)
        .filter(f -> !f.getName().endsWith("index"))
        .mapToLong(File::length)
        .sum();
  }

  /** Writes out the file system's dirty pages, so that they do not slow the next run. */
  public static void sync(Path directory) {
    Programs.run("sync", "-f", directory.toString());
  }

  /** Drops the files from the page cache, without root and leaving all other files in it. */
  public static void evict(Path directory) {
    sync(directory);
    for (File file : files(directory).filter(f -> f.length() >= WORTH_EVICTING_BYTES).toList()) {
      try {
        Programs.run("dd", "if=" + file, "iflag=nocache", "count=0");
      } catch (LabException e) {
        if (file.exists()) {
          throw e;
        }
      }
    }
  }

  /** The files with this suffix, in the order of their names; none if there is no directory. */
  public static List<Path> list(Path directory, String suffix) {
    return files(directory)
        .filter(f -> f.getName().endsWith(suffix))
        .map(File::toPath)
        .sorted()
        .toList();
  }

  public static List<ByteBuffer> readAll(Path directory, String suffix) {
    var contents = new ArrayList<ByteBuffer>();
    for (Path file : list(directory, suffix)) {
      try {
        contents.add(ByteBuffer.wrap(Files.readAllBytes(file)));
      } catch (IOException e) {
        // No LabException, so that a wait tries again if compaction has just replaced it.
        throw new UncheckedIOException(e);
      }
    }
    return contents;
  }

  /** Does nothing if it does not exist. */
  public static void delete(Path directory) throws IOException {
    if (Files.exists(directory)) {
      MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }

  /** Unlike {@link Files#walk}, it passes over what is deleted meanwhile. */
  private static Stream<File> files(Path directory) {
    return Streams.stream(
            com.google.common.io.Files.fileTraverser().breadthFirst(directory.toFile()))
        .filter(File::isFile);
  }
}
