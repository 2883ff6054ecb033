package dev.lockstep.lab;

import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.report.UpgradeReport;
import dev.lockstep.lab.upgrade.RollingUpgrade;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

@Command(
    name = "upgrade",
    description = {
      "Replaces three nodes of an earlier release one by one under load, and checks what the clients saw.",
      "It then restores a backup that the earlier release took. Exits with 3 if a check finds a violation."
    },
    sortOptions = false,
    footer = {"%nExamples:", "  lockstep lab upgrade --from /opt/lockstep-0.1.0"})
final class UpgradeCommand implements Callable<Integer> {
  /** There are six such times, and the history is held in memory. */
  private static final Duration MAX_TURN = Duration.ofMinutes(5);

  @Option(
      names = "--from",
      required = true,
      paramLabel = "DIR",
      description = "The earlier release's archive, unpacked.")
  Path from = Path.of("");

  @Option(
      names = "--turn",
      paramLabel = "TIME",
      description = "For how long each release leads in each mixed state, up to 5m. Default: 10s.")
  Duration turn = Duration.ofSeconds(10);

  @Option(names = "--seed", paramLabel = "N", description = "Chooses the load. Default: 1.")
  long seed = 1;

  @Mixin Output output = new Output();

  @Override
  public Integer call() throws IOException {
    Path launcher = from.resolve("bin/lockstep").toAbsolutePath();
    if (!Files.isExecutable(launcher)) {
      throw new ParameterException(
          new CommandLine(this),
          "%s has no bin/lockstep to run. Give --from an unpacked release."
              .formatted(UserText.quote(from.toString())));
    }
    if (turn.toSeconds() < 1 || turn.compareTo(MAX_TURN) > 0) {
      throw new ParameterException(new CommandLine(this), "--turn must be from 1s to 5m.");
    }
    RollingUpgrade.Result result;
    try (Workspace workspace = output.newWorkspace()) {
      output.tell("The nodes' logs are in " + output.logs());
      result = new RollingUpgrade(workspace, launcher, turn, output::tell).run(seed);
    }
    var report = new UpgradeReport(result);
    report.writeTo(output.directory);
    output.print(report);
    return result.passed() ? 0 : Main.VIOLATION;
  }
}
