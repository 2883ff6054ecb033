package dev.lockstep.lab;

import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.report.UpgradeReport;
import dev.lockstep.lab.upgrade.RollingUpgrade;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "upgrade",
    description = {
      "Replaces three nodes of an earlier release one by one under load, and checks what the clients saw.",
      "It then restores a backup that the earlier release took. Exits with 3 if a check finds a violation."
    },
    footer = {"  lockstep lab upgrade --from /opt/lockstep-0.1.0"})
final class UpgradeCommand extends LabCommand {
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

  @Override
  void checkOptions() {
    require(
        Files.isExecutable(launcher()),
        UserText.quote(from.toString())
            + " has no bin/lockstep to run. Give --from an unpacked release.");
    require(isBetweenOneSecondAnd(MAX_TURN, turn), "--turn must be from 1s to 5m.");
  }

  @Override
  int run(Workspace workspace) throws IOException {
    progress("The nodes' logs are in " + logs());
    var upgrade = new RollingUpgrade(workspace, launcher(), turn, this::progress);
    var report = new UpgradeReport(upgrade.run(seed));
    publish(report);
    return report.passed() ? 0 : VIOLATION;
  }

  private Path launcher() {
    return from.resolve("bin/lockstep").toAbsolutePath();
  }
}
