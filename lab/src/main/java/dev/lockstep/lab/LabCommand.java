package dev.lockstep.lab;

import com.google.common.base.Stopwatch;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.report.Report;
import dev.lockstep.lab.support.Io;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/** A command that runs clusters in a workspace, and writes a report. */
@Command(sortOptions = false, footerHeading = "%nExamples:%n")
abstract class LabCommand implements Callable<Integer> {
  /** The exit code for a check that ran and found a problem. */
  static final int VIOLATION = 3;

  /** In the help, these options follow a command's own. */
  private static final int LAST = 100;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      order = LAST,
      description = "Where the nodes keep their data meanwhile. Default: the output directory.")
  @Nullable Path data;

  @Option(
      names = "--out",
      paramLabel = "DIR",
      order = LAST,
      description = "For the report and the nodes' logs. Default: lab-results.")
  Path out = Path.of("lab-results");

  @Option(names = "--json", order = LAST, description = "Print results.json instead of a table.")
  boolean json;

  private final Stopwatch sinceStart = Stopwatch.createStarted();

  /** Before any file is touched. */
  void checkOptions() {}

  /** Returns the exit code. */
  abstract int run(Workspace workspace) throws IOException;

  @Override
  public Integer call() throws IOException {
    checkOptions();
    // An earlier run's report must not pass for that of one that breaks off.
    if (Files.isDirectory(out)) {
      Files.deleteIfExists(out.resolve("results.json"));
      Files.deleteIfExists(out.resolve("report.html"));
    }
    Path parent = (data != null ? data : out).toAbsolutePath();
    try (var workspace =
        Io.call("make the lab's directories", () -> new Workspace(parent, logs()))) {
      return run(workspace);
    }
  }

  void require(boolean valid, String otherwise) {
    if (!valid) {
      throw new ParameterException(new CommandLine(this), otherwise);
    }
  }

  static boolean isBetweenOneSecondAnd(Duration max, Duration given) {
    return given.toSeconds() >= 1 && given.compareTo(max) <= 0;
  }

  Path logs() {
    return out.resolve("logs");
  }

  void progress(String message) {
    Duration elapsed = sinceStart.elapsed();
    System.err.printf("[%d:%02d] %s%n", elapsed.toMinutes(), elapsed.toSecondsPart(), message);
  }

  void publish(Report report) throws IOException {
    report.writeTo(out);
    System.out.print(json ? report.toJson() : report.toTable());
    progress("The report is " + out.resolve("report.html"));
  }
}
