package dev.lockstep.lab;

import dev.lockstep.lab.host.Io;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.report.Report;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Where a lab command keeps its data, and how it tells of its progress and results. */
final class Output {
  @Option(
      names = "--data",
      paramLabel = "DIR",
      description = "Where the nodes keep their data meanwhile. Default: the output directory.")
  @Nullable Path data;

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "For the report and the nodes' logs. Default: lab-results.")
  Path directory = Path.of("lab-results");

  @Option(names = "--json", description = "Print results.json instead of a table.")
  boolean json;

  private final long startedAt = System.nanoTime();

  /** An earlier run's report goes, so that it cannot pass for that of one that breaks off. */
  Workspace newWorkspace() throws IOException {
    if (Files.isDirectory(directory)) {
      Files.deleteIfExists(directory.resolve("results.json"));
      Files.deleteIfExists(directory.resolve("report.html"));
    }
    Path parent = (data != null ? data : directory).toAbsolutePath();
    return Io.call("make the lab's directories", () -> new Workspace(parent, logs()));
  }

  Path logs() {
    return directory.resolve("logs");
  }

  void tell(String news) {
    Duration elapsed = Duration.ofNanos(System.nanoTime() - startedAt);
    System.err.printf("[%d:%02d] %s%n", elapsed.toMinutes(), elapsed.toSecondsPart(), news);
  }

  void print(Report report) {
    System.out.print(json ? report.toJson() + "\n" : report.toTable());
    tell("The report is " + directory.resolve("report.html"));
  }
}
