package dev.lockstep.lab;

import dev.lockstep.lab.chaos.Chaos;
import dev.lockstep.lab.host.LabException;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.report.ChaosReport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

@Command(
    name = "chaos",
    description = {
      "Inflicts a seed's random faults on three Lockstep nodes under load, and checks what the clients saw.",
      "Power cuts and network partitions need root, and clock skew libfaketime; what cannot be had is left out.",
      "Exits with 3 if a checker finds a violation."
    },
    sortOptions = false,
    footer = {"%nExamples:", "  lockstep lab chaos", "  lockstep lab chaos --seed 7 --duration 3m"})
final class ChaosCommand implements Callable<Integer> {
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
      description = "How long to inflict faults, up to 30m. Default: 5m.")
  Duration duration = Duration.ofMinutes(5);

  @Mixin Output output = new Output();

  @Override
  public Integer call() throws IOException {
    if (duration.toSeconds() < 1 || duration.compareTo(MAX_DURATION) > 0) {
      throw new ParameterException(
          new CommandLine(this), "--duration must be from 1s to 30m. For more, run several seeds.");
    }
    Path history = output.directory.resolve("history.txt");
    Chaos.Verdict verdict;
    try (Workspace workspace = output.newWorkspace()) {
      Files.deleteIfExists(history);
      output.tell("Seed " + seed);
      try {
        verdict = new Chaos(seed, duration).run(workspace, output::tell);
      } catch (RuntimeException e) {
        workspace.checkOpen();
        throw new LabException("Seed " + seed + " broke off, with its logs in " + output.logs(), e);
      }
    }
    var report = new ChaosReport(verdict);
    report.writeTo(output.directory);
    output.print(report);
    if (verdict.passed()) {
      return 0;
    }
    report.writeHistoryTo(history);
    output.tell(
        "The nodes' logs are in %s, and the history is %s. For the same faults: lockstep lab chaos --seed %s --duration %ss"
            .formatted(output.logs(), history, seed, duration.toSeconds()));
    return Main.VIOLATION;
  }
}
