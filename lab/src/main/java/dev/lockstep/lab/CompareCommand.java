package dev.lockstep.lab;

import com.google.common.collect.ImmutableMap;
import dev.lockstep.lab.compare.Result;
import dev.lockstep.lab.compare.Scenario;
import dev.lockstep.lab.compare.Trial;
import dev.lockstep.lab.host.Hardware;
import dev.lockstep.lab.host.LabException;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.report.CompareReport;
import dev.lockstep.lab.rig.Setup;
import dev.lockstep.lab.system.KafkaSettings;
import java.io.IOException;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "compare",
    description = {
      "Runs the same faults against Lockstep and Kafka, and writes what each kept to report.html and results.json.",
      "Everything takes about 20 minutes. Power cuts and network partitions need root, and are skipped without it.",
      "Exits with 3 if Lockstep breaks a promise, and with 1 if a trial is inconclusive."
    },
    sortOptions = false,
    footer = {
      "%nExamples:",
      "  lockstep lab compare",
      "  lockstep lab compare --scenario tombstone-race",
      "  lockstep lab compare --scenario leader-crash --system kafka-fsync"
    })
final class CompareCommand implements Callable<Integer> {
  @Option(
      names = "--scenario",
      paramLabel = "NAME",
      description = "One from `lab list`; repeatable. Default: all.")
  Set<Scenario> scenarios = EnumSet.noneOf(Scenario.class);

  @Option(
      names = "--system",
      paramLabel = "NAME",
      description = "One from `lab list`; repeatable. Default: those that each scenario is about.")
  Set<Setup> setups = EnumSet.noneOf(Setup.class);

  @Mixin Output output = new Output();

  @Override
  public Integer call() throws IOException {
    List<Trial> trials = trials();
    var results = new ArrayList<Result>();
    try (Workspace workspace = output.newWorkspace()) {
      var report = new CompareReport(results, conditions(workspace));
      for (Trial trial : trials) {
        output.tell(
            "%s of %s: %s on %s"
                .formatted(results.size() + 1, trials.size(), trial.scenario(), trial.setup()));
        Result result = trial.run(workspace);
        results.add(result);
        output.tell(("    " + result.headline() + ". " + result.details()).stripTrailing());
        // Each time, so that Ctrl-C leaves a report of what has run.
        report.writeTo(output.directory);
      }
      output.print(report);
    }
    if (results.stream().anyMatch(Result::breaksAPromise)) {
      output.tell("Lockstep has broken a promise. The nodes' logs are in " + output.logs());
      return Main.VIOLATION;
    }
    long inconclusive =
        results.stream().filter(r -> r.status() == Result.Status.INCONCLUSIVE).count();
    if (inconclusive > 0) {
      throw new LabException(
          "%s of %s trials were inconclusive. The nodes' logs are in %s."
              .formatted(inconclusive, results.size(), output.logs()));
    }
    return 0;
  }

  private List<Trial> trials() {
    return (scenarios.isEmpty() ? Stream.of(Scenario.values()) : scenarios.stream())
        .flatMap(
            scenario ->
                (setups.isEmpty() ? scenario.setups().stream() : setups.stream())
                    .map(setup -> new Trial(scenario, setup)))
        .toList();
  }

  private static Map<String, Map<String, String>> conditions(Workspace workspace) {
    return ImmutableMap.of(
        "Run",
        ImmutableMap.of(
            "Date",
            LocalDate.now(ZoneOffset.UTC).toString(),
            "Kafka",
            KafkaSettings.version()
                + ": three brokers, and a controller that is never stopped. Eligible leader replicas are on, by default."),
        "Hardware",
        Hardware.describe(workspace.root()));
  }
}
