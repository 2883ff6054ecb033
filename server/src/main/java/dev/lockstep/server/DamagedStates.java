package dev.lockstep.server;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.lockstep.server.disk.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The states that salvages have replaced. Each is kept for as long as a replica that lost rows with
 * it is not mended, since it may hold their only copy.
 */
record DamagedStates(Path root, Disk disk) {
  /** In each state, a directory with an empty file for each such group. */
  private static final String UNMENDED = "unmended";

  void add(Path state, Set<Long> unmendedGroups) throws IOException {
    Path unmended = Files.createDirectories(state.resolve(UNMENDED));
    for (long group : unmendedGroups) {
      Files.write(unmended.resolve(Long.toString(group)), new byte[0]);
    }
    disk.syncDirectory(unmended);
    disk.syncDirectory(state);
    Files.createDirectories(root);
    disk.syncDirectory(root.resolve(".."));
    int number = 1;
    while (Files.exists(root.resolve(Integer.toString(number)))) {
      number++;
    }
    disk.rename(state, root.resolve(Integer.toString(number)));
    disk.syncDirectory(root);
    disk.syncDirectory(root.resolve(".."));
  }

  void discardUnneeded(Set<Long> troubledGroups) throws IOException {
    if (troubledGroups.isEmpty()) {
      delete(root);
      return;
    }
    List<String> troubled = troubledGroups.stream().map(String::valueOf).toList();
    for (Path state : list(root)) {
      Path unmended = state.resolve(UNMENDED);
      for (Path group : list(unmended)) {
        if (!troubled.contains(String.valueOf(group.getFileName()))) {
          Files.delete(group);
        }
      }
      // One that does not say may be needed by any.
      if (Files.exists(unmended) && list(unmended).isEmpty()) {
        delete(state);
      }
    }
  }

  static List<Path> list(Path directory) throws IOException {
    if (Files.notExists(directory)) {
      return List.of();
    }
    try (Stream<Path> files = Files.list(directory)) {
      return files.toList();
    }
  }

  static void delete(Path path) throws IOException {
    if (Files.exists(path)) {
      MoreFiles.deleteRecursively(path, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }
}
