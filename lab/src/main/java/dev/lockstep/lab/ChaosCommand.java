package dev.lockstep.lab;

import dev.lockstep.lab.chaos.ChaosRun;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.report.ChaosReport;
import dev.lockstep.lab.support.LabException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "chaos",
    description = {
      "Injects a seed's random faults into three Lockstep nodes under load, and checks what the clients saw.",
      "Power cuts and network partitions need root, and clock skew libfaketime; what is not available is skipped.",
      "Exits with 3 if a checker finds a violation."
    },
    footer = {"  lockstep lab chaos", "  lockstep lab chaos --seed 7 --duration 3m"})
final class ChaosCommand extends LabCommand {
  /** The history is held in memory. */
  private static final Duration MAX_DURATION = Duration.ofMinutes(30);

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Chooses the faults. Default: a random one.")
  long seed = ThreadLocalRandom.current().nextInt(Integer.MAX_VALUE);

  @Option(
      names = "--duration",
      paramLabel = "TIME",
      description = "How long to inject faults, up to 30m. Default: 5m.")
  Duration duration = Duration.ofMinutes(5);

  @Override
  void checkOptions() {
    require(
        isBetweenOneSecondAnd(MAX_DURATION, duration),
        "--duration must be from 1s to 30m. For more, run several seeds.");
  }

  @Override
  int run(Workspace workspace) throws IOException {
    Path history = out.resolve("history.txt");
    Files.deleteIfExists(history);
    progress("Seed " + seed);
    ChaosReport report;
    try {
      report = new ChaosReport(new ChaosRun(seed, duration).run(workspace, this::progress));
    } catch (RuntimeException e) {
      workspace.checkOpen();
      throw new LabException("Seed " + seed + " broke off, with its logs in " + logs(), e);
    }
    publish(report);
    if (report.passed()) {
      return 0;
    }
    report.writeHistoryTo(history);
    progress(
        "The nodes' logs are in %s, and the history is %s. For the same faults: lockstep lab chaos --seed %s --duration %ss"
            .formatted(logs(), history, seed, duration.toSeconds()));
    return VIOLATION;
  }
}
