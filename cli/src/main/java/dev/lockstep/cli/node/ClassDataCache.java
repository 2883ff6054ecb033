package dev.lockstep.cli.node;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/** The directory of class-data archives, which all of a user's nodes share. */
record ClassDataCache(Path directory) {
  /** For an upgrade, a rollback and a second JVM. */
  static final int MAX_ARCHIVES = 3;

  /** The disk may be the node's own, whose reserve is up to 1 GiB. */
  static final long MIN_FREE_BYTES = 2L << 30;

  /** Runs its arguments, and kills them if stdin closes, as it does however this process ends. */
  private static final String RUN_WHILE_STDIN_IS_OPEN =
      """
      exec 3<&0
      nice "$@" & work=$!
      (read -r line <&3; kill -9 $work) & watcher=$!
      wait $work; status=$?
      kill $watcher; wait
      exit $status
      """;

  /**
   * Has another JVM archive the classes, unless the archive exists or some node is making one. It
   * appears whole or not at all.
   */
  void make(Path archive, Collection<String> classList, List<String> jvmOptions)
      throws IOException, InterruptedException {
    try (FileChannel file = FileChannel.open(directory.resolve("lock"), CREATE, WRITE);
        FileLock lock = file.tryLock()) {
      if (lock == null
          || Files.exists(archive)
          || directory.toFile().getUsableSpace() < MIN_FREE_BYTES) {
        return;
      }
      Path list = directory.resolve("draft.classes");
      Path draft = directory.resolve("draft");
      try {
        Files.write(list, classList);
        dump(list, draft, jvmOptions);
        try (FileChannel written = FileChannel.open(draft, READ)) {
          written.force(/* metaData= */ true);
        }
        deleteArchivesBut(MAX_ARCHIVES - 1);
        Files.move(draft, archive, ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(draft);
        Files.deleteIfExists(list);
      }
    }
  }

  private void dump(Path list, Path draft, List<String> jvmOptions)
      throws IOException, InterruptedException {
    var command =
        new ProcessBuilder(
            "sh",
            "-c",
            RUN_WHILE_STDIN_IS_OPEN,
            "sh",
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Xshare:dump",
            "-Xmx256m",
            "-XX:+UseG1GC",
            "-XX:-UsePerfData",
            "-XX:+ErrorFileToStderr",
            "-XX:SharedClassListFile=" + list,
            "-XX:SharedArchiveFile=" + draft);
    command.command().addAll(jvmOptions);
    // An agent or a debugger that is named there is meant for the node.
    List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
        .forEach(command.environment()::remove);
    Process dump = command.redirectErrorStream(true).redirectOutput(Redirect.DISCARD).start();
    try (OutputStream stdin = dump.getOutputStream()) {
      if (dump.waitFor() != 0) {
        throw new IOException("java -Xshare:dump exited with " + dump.exitValue());
      }
    }
  }

  private void deleteArchivesBut(int newest) throws IOException {
    File[] files = directory.toFile().listFiles(file -> file.getName().endsWith(".jsa"));
    List<File> surplus =
        Arrays.stream(Objects.requireNonNullElse(files, new File[0]))
            .sorted(Comparator.comparingLong(File::lastModified).reversed())
            .skip(newest)
            .toList();
    for (File file : surplus) {
      Files.deleteIfExists(file.toPath());
    }
  }
}
