package dev.lockstep.lab.upgrade;

import dev.lockstep.lab.host.Workspace;
import java.nio.file.Files;
import java.nio.file.Path;

/** A symbolic link for each node, which says what release its next start runs. */
record Launchers(Workspace workspace, Path directory) {
  Path of(String node) {
    return directory.resolve(node);
  }

  void point(String node, Path launcher) {
    workspace.modify(
        "link " + of(node) + " to " + launcher,
        () -> {
          Files.deleteIfExists(of(node));
          Files.createSymbolicLink(of(node), launcher);
        });
  }
}
