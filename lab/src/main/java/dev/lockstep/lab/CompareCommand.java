package dev.lockstep.lab;

import com.google.common.collect.ImmutableMap;
import dev.lockstep.lab.compare.Scenario;
import dev.lockstep.lab.compare.SystemConfig;
import dev.lockstep.lab.compare.Trial;
import dev.lockstep.lab.compare.TrialResult;
import dev.lockstep.lab.driver.kafka.KafkaSettings;
import dev.lockstep.lab.host.Hardware;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.report.CompareReport;
import dev.lockstep.lab.support.LabException;
import java.io.IOException;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "compare",
    description = {
      "Runs the same faults against Lockstep and Kafka, and writes what each kept to report.html and results.json.",
      "Everything takes about half an hour. Power cuts and network partitions need root, and are skipped without it.",
      "Exits with 3 if Lockstep violates a guarantee, and with 1 if a trial is inconclusive."
    },
    footer = {
      "  lockstep lab compare",
      "  lockstep lab compare --scenario tombstone-race",
      "  lockstep lab compare --scenario leader-crash --system kafka-fsync"
    })
final class CompareCommand extends LabCommand {
  @Option(
      names = "--scenario",
      paramLabel = "NAME",
      description = "One from `lab list`; repeatable. Default: all.")
  Set<Scenario> scenarios = EnumSet.noneOf(Scenario.class);

  @Option(
      names = "--system",
      paramLabel = "NAME",
      description = "One from `lab list`; repeatable. Default: those that each scenario is about.")
  Set<SystemConfig> systems = EnumSet.noneOf(SystemConfig.class);

  @Override
  int run(Workspace workspace) throws IOException {
    List<Trial> trials = trials();
    var results = new ArrayList<TrialResult>();

    var report = new CompareReport(results, conditions(workspace));
    for (Trial trial : trials) {
      progress(
          "%s of %s: %s on %s"
              .formatted(results.size() + 1, trials.size(), trial.scenario(), trial.system()));
      TrialResult result = trial.run(workspace);
      results.add(result);
      progress(("    " + result.headline() + ". " + result.details()).stripTrailing());
      // Each time, so that Ctrl-C leaves a report of what has run.
      report.writeTo(out);
    }
    publish(report);
    if (results.stream().anyMatch(TrialResult::violatesGuarantees)) {
      progress("Lockstep has violated a guarantee. The nodes' logs are in " + logs());
      return VIOLATION;
    }
    long inconclusive =
        results.stream().filter(r -> r.status() == TrialResult.Status.INCONCLUSIVE).count();
    if (inconclusive > 0) {
      throw new LabException(
          "%s of %s trials were inconclusive. The nodes' logs are in %s."
              .formatted(inconclusive, results.size(), logs()));
    }
    return 0;
  }

  private List<Trial> trials() {
    var trials = new ArrayList<Trial>();
    for (Scenario scenario : scenarios.isEmpty() ? EnumSet.allOf(Scenario.class) : scenarios) {
      (systems.isEmpty() ? scenario.systems() : systems)
          .forEach(s -> trials.add(new Trial(scenario, s)));
    }
    return trials;
  }

  private static Map<String, Map<String, String>> conditions(Workspace workspace) {
    String kafka =
        KafkaSettings.version()
            + ": three brokers, and a controller that is never stopped. Eligible leader replicas are on, by default.";
    var run = ImmutableMap.of("Date", LocalDate.now(ZoneOffset.UTC).toString(), "Kafka", kafka);
    return ImmutableMap.of("Run", run, "Hardware", Hardware.describe(workspace.root()));
  }
}
