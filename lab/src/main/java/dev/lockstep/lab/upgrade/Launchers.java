package dev.lockstep.lab.upgrade;

import dev.lockstep.lab.host.LabException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A symbolic link for each node, which says what release its next start runs. */
record Launchers(Path directory) {
  Path of(String node) {
    return directory.resolve(node);
  }

  void point(String node, Path launcher) {
    try {
      Files.deleteIfExists(of(node));
      Files.createSymbolicLink(of(node), launcher);
    } catch (IOException e) {
      throw new LabException("Cannot link " + of(node) + " to " + launcher, e);
    }
  }
}
