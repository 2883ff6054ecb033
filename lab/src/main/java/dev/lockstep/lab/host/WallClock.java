package dev.lockstep.lab.host;

import com.google.common.primitives.Longs;
import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.LabException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The time of day as one node sees it, set through libfaketime. Its monotonic clock stays true. */
final class WallClock {
  private static final List<String> LIBRARY_DIRECTORIES =
      List.of("/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib");

  private final Workspace workspace;
  private final Path offsetFile;

  WallClock(Workspace workspace) {
    this.workspace = workspace;
    offsetFile = workspace.newDirectory("clock").resolve("offset");
    skew(Duration.ZERO);
  }

  static void probe(Workspace workspace) {
    var clock = new WallClock(workspace);
    clock.skew(Duration.ofDays(2));
    var date = new ProcessBuilder("date", "+%s");
    clock.install(date);
    Long seconds = Longs.tryParse(Programs.run(date, "date"));
    if (seconds == null || seconds < Instant.now().plus(Duration.ofDays(1)).getEpochSecond()) {
      throw new LabException("it had no effect");
    }
  }

  void install(ProcessBuilder command) {
    Map<String, String> environment = command.environment();
    environment.put("LD_PRELOAD", library().toString());
    environment.put("FAKETIME_TIMESTAMP_FILE", offsetFile.toString());
    environment.put("FAKETIME_CACHE_DURATION", "1");
    environment.put("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    // With it, every timed wait of a JVM returns at once.
    environment.put("FAKETIME_FORCE_MONOTONIC_FIX", "0");
    environment.put("NO_FAKE_STAT", "1");
  }

  /** The library names these after its process, and removes them only at a clean exit. */
  static void cleanUpAfter(long pid) {
    for (String name : List.of("faketime_shm_", "sem.faketime_sem_")) {
      Io.run(
          "clean up after libfaketime",
          () -> Files.deleteIfExists(Path.of("/dev/shm", name + pid)));
    }
  }

  /** A running process notices within two seconds. */
  void skew(Duration offset) {
    Path draft = offsetFile.resolveSibling("draft");
    workspace.modify(
        "write " + offsetFile,
        () -> {
          Files.writeString(draft, String.format(Locale.ROOT, "%+d%n", offset.toSeconds()));
          Files.move(draft, offsetFile, StandardCopyOption.ATOMIC_MOVE);
        });
  }

  private static Path library() {
    return LIBRARY_DIRECTORIES.stream()
        .map(directory -> Path.of(directory, "faketime", "libfaketimeMT.so.1"))
        .filter(Files::exists)
        .findFirst()
        .orElseThrow(() -> new LabException("it is not installed"));
  }
}
