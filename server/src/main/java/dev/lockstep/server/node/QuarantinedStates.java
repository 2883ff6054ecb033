package dev.lockstep.server.node;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.lockstep.server.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The states that salvages have replaced. Each is kept for as long as a replica that lost rows with
 * it is not repaired, since it may hold their only copy.
 */
record QuarantinedStates(Path root, Disk disk) {
  /** In each state, a directory with an empty file for each such group. */
  private static final String UNREPAIRED = "unrepaired";

  void add(Path state, Set<Long> unrepairedGroups) throws IOException {
    Path unrepaired = Files.createDirectories(state.resolve(UNREPAIRED));
    for (long group : unrepairedGroups) {
      Files.write(unrepaired.resolve(Long.toString(group)), new byte[0]);
    }
    disk.syncDirectory(unrepaired);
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
      Path unrepaired = state.resolve(UNREPAIRED);
      for (Path group : list(unrepaired)) {
        if (!troubled.contains(String.valueOf(group.getFileName()))) {
          Files.delete(group);
        }
      }
      // One that does not say may be needed by any.
      if (Files.exists(unrepaired) && list(unrepaired).isEmpty()) {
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
