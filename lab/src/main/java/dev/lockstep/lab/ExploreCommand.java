package dev.lockstep.lab;

import dev.lockstep.lab.explore.Explorer;
import dev.lockstep.lab.explore.operation.Operation;
import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.report.ExploreReport;
import dev.lockstep.lab.support.LabException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "explore",
    description = {
      "Injects faults at the steps of each operation, on real nodes in this process, and checks every event.",
      "Needs no root. Exits with 3 if an invariant or a checker finds a violation."
    },
    footer = {
      "  lockstep lab explore --seed 7 --duration 10m",
      "  lockstep lab explore --operation move --schedules 200",
      "  lockstep lab explore --schedule 'leader-transfer; crash n2 at n2 sends n3 take-over'"
    })
final class ExploreCommand extends LabCommand {
  /** Each cluster takes about 100 MB of the lab's 2 GB. */
  private static final int MAX_PARALLEL = 16;

  private static final int CLUSTERS_PER_CORE = 5;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description =
          "Chooses the order of the schedules, the pairs and the splits. Default: a random one.")
  long seed = ThreadLocalRandom.current().nextInt(Integer.MAX_VALUE);

  @Option(
      names = "--duration",
      paramLabel = "TIME",
      description = "How long to start new schedules. Default: 5m.")
  Duration duration = Duration.ofMinutes(5);

  @Option(
      names = "--schedules",
      paramLabel = "N",
      description = "Start no more once so many have run.")
  int schedules = Integer.MAX_VALUE;

  @Option(
      names = "--operation",
      paramLabel = "NAME",
      split = ",",
      description = "Search only these; `lab list` has them.")
  List<Operation> operations = new ArrayList<>();

  @Option(
      names = "--parallel",
      paramLabel = "N",
      description =
          "Clusters at once, up to 16. Default: five for each core, while there is CPU to spare.")
  int parallel =
      Math.min(MAX_PARALLEL, CLUSTERS_PER_CORE * Runtime.getRuntime().availableProcessors());

  @Option(
      names = "--keep-going",
      description = "Do not stop at the first failure, but at the twentieth.")
  boolean keepGoing;

  @Option(
      names = "--schedule",
      paramLabel = "TEXT",
      description = "Run only this one, as a failure has printed it, and keep the nodes' log.")
  @Nullable Schedule schedule;

  @Override
  void checkOptions() {
    require(duration.toSeconds() >= 1, "--duration must be at least 1s.");
    require(schedules >= 1, "--schedules must be at least 1.");
    require(
        parallel >= 1 && parallel <= MAX_PARALLEL,
        "--parallel must be from 1 to " + MAX_PARALLEL + ".");
  }

  @Override
  int run(Workspace workspace) throws IOException {
    List<Operation> chosen = operations.isEmpty() ? List.of(Operation.values()) : operations;
    var search = new Explorer.Search(seed, duration, schedules, chosen, parallel, keepGoing);
    var explorer = new Explorer(search, workspace, this::progress);
    Explorer.SearchResult verdict;
    if (schedule == null) {
      progress("Seed " + seed);
      verdict = explorer.explore();
    } else {
      keepNodesLog();
      verdict = explorer.rerun(schedule);
    }
    var report = new ExploreReport(verdict);

    report.writeDetailsTo(logs());
    publish(report);
    if (!verdict.failures().isEmpty()) {
      progress("Every step of each failure is in " + logs().resolve("traces.txt"));
      return VIOLATION;
    }
    if (!verdict.passed()) {
      throw new LabException(
          verdict.coverage().inconclusive().isEmpty()
              ? "No fault took effect: its step did not come up. The timing differs between runs, so try again."
              : "Some schedules neither passed nor failed. Run them again on a quieter machine, or with a lower --parallel.");
    }
    return 0;
  }

  /**
   * Only for one cluster, since nodes in one process share their log. Before any logger is made.
   */
  private void keepNodesLog() {
    System.setProperty("org.slf4j.simpleLogger.logFile", logs().resolve("nodes.log").toString());
    System.setProperty("org.slf4j.simpleLogger.log.dev.lockstep", "info");
    System.setProperty("org.slf4j.simpleLogger.log.org.apache.ratis", "warn");
  }
}
