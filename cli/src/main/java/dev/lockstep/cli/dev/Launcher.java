package dev.lockstep.cli.dev;

import com.google.common.base.Splitter;
import dev.lockstep.cli.terminal.ShellWords;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;

/** The script that started this command. */
record Launcher(String path) {
  private static final String NAME = "lockstep";

  static Launcher current() {
    return new Launcher(System.getProperty("lockstep.launcher", NAME));
  }

  /** What to type to run it, in a shell with the given PATH. */
  String shellWord(String searchPath) {
    boolean onPath = Splitter.on(File.pathSeparator).splitToStream(searchPath).anyMatch(this::isIn);
    return onPath ? NAME : ShellWords.quote(path);
  }

  private boolean isIn(String directory) {
    try {
      return Files.isSameFile(Path.of(directory, NAME), Path.of(path));
    } catch (IOException | InvalidPathException absent) {
      return false;
    }
  }
}
