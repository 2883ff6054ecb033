package dev.lockstep.lab.host;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The files of a running node, which come and go while they are looked at. */
public final class DataFiles {
  private static final long WORTH_EVICTING_BYTES = 1 << 20;

  private DataFiles() {}

  public static long size(Path directory) {
    return sizes(directory).values().stream().mapToLong(Long::longValue).sum();
  }

  /** Writes out whatever the file system still owes, so that it does not burden the next run. */
  public static void settle(Path directory) {
    Programs.run("sync", "-f", directory.toString());
  }

  /** Drops the files from the page cache, without root and leaving all other files in it. */
  public static void evict(Path directory) {
    settle(directory);
    sizes(directory)
        .forEach(
            (file, size) -> {
              try {
                if (size >= WORTH_EVICTING_BYTES) {
                  Programs.run("dd", "if=" + file, "iflag=nocache", "count=0");
                }
              } catch (LabException e) {
                if (Files.exists(file)) {
                  throw e;
                }
              }
            });
  }

  /** The files with this suffix, in the order of their names; none if there is no directory. */
  public static List<Path> list(Path directory, String suffix) {
    return sizes(directory).keySet().stream()
        .filter(file -> file.toString().endsWith(suffix))
        .sorted()
        .toList();
  }

  public static List<byte[]> readAll(Path directory, String suffix) {
    var contents = new ArrayList<byte[]>();
    for (Path file : list(directory, suffix)) {
      try {
        contents.add(Files.readAllBytes(file));
      } catch (IOException e) {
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

  private static Map<Path, Long> sizes(Path directory) {
    var sizes = new HashMap<Path, Long>();
    var visitor =
        new SimpleFileVisitor<Path>() {
          @Override
          public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
            sizes.put(file, attributes.size());
            return FileVisitResult.CONTINUE;
          }

          @Override
          public FileVisitResult visitFileFailed(Path file, IOException deleted) {
            return FileVisitResult.CONTINUE;
          }
        };
    try {
      Files.walkFileTree(directory, visitor);
    } catch (IOException e) {
      throw new LabException("Cannot list " + directory, e);
    }
    return sizes;
  }
}
