package dev.lockstep.lab.bench;

import com.google.common.collect.Lists;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.server.runtime.concurrent.Futures;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Runs a plan: the systems take turns at each experiment, so that a slow spell hits them alike. A
 * run that fails is recorded, and costs its system the cluster and that experiment's other runs.
 */
public final class Bench {
  /** What a node keeps once its topics are deleted: its metadata, and a stretch of Raft log. */
  private static final long EMPTY_NODE_BYTES = 600 << 20;

  private final BenchPlan plan;
  private final Function<BenchSystem, Cluster> launch;
  private final long maxBytes;
  private final Consumer<String> progress;
  private final Runnable checkOpen;
  private final BenchResults results;

  /** By host. The one whose turn it is not stays up, without topics, to keep its warm-up. */
  private final Map<BenchSystem, Cluster> standing = new EnumMap<>(BenchSystem.class);

  /**
   * Starts nothing yet.
   *
   * @param maxBytes the most that one run may write
   * @param checkOpen throws once the user has interrupted the benchmark
   * @param results gets the figures of each run once it has verified its records
   */
  public Bench(
      BenchPlan plan,
      Function<BenchSystem, Cluster> launch,
      long maxBytes,
      Consumer<String> progress,
      Runnable checkOpen,
      BenchResults results) {
    this.plan = plan;
    this.launch = launch;
    this.maxBytes = maxBytes;
    this.progress = progress;
    this.checkOpen = checkOpen;
    this.results = results;
  }

  public void run() {
    runOnStandingClusters();
    for (Experiment experiment :
        plan.experiments(
            Experiment.Type.START, Experiment.Type.FRESH_CLUSTER, Experiment.Type.FRESH_LOCKSTEP)) {
      takeTurns(
          experiment,
          system -> {
            try (Cluster cluster = launch.apply(system)) {
              measure(experiment, cluster, system);
            }
          });
    }
  }

  private void runOnStandingClusters() {
    List<Experiment> experiments =
        plan.experiments(
            Experiment.Type.STEADY_LOAD,
            Experiment.Type.FULL_LOAD,
            Experiment.Type.MANY_CLIENTS,
            Experiment.Type.FAULT);
    try {
      // Kafka comes first, so that no idle cluster of Lockstep's slows its start.
      for (BenchSystem system : Lists.reverse(plan.systems())) {
        if (experiments.stream().anyMatch(e -> plan.systemsFor(e).contains(system))) {
          standUp(system);
        }
      }
      for (Experiment experiment : experiments) {
        takeTurns(
            experiment,
            system -> {
              Cluster cluster = standUp(system);
              if (measure(experiment, cluster, system)) {
                clear(experiment, cluster, system);
              }
            });
      }
    } finally {
      standing.values().forEach(Cluster::close);
      standing.clear();
    }
  }

  /** An experiment that fails here is not tried again, so the launches come to an end. */
  private Cluster standUp(BenchSystem system) {
    while (true) {
      Cluster cluster = standing.get(system.host());
      if (cluster != null) {
        return cluster;
      }
      cluster = launch.apply(system);
      standing.put(system.host(), cluster);
      warmUp(cluster, system);
    }
  }

  /** The first run of a start is made here, where it saves a launch and counts as warm-up. */
  private void warmUp(Cluster cluster, BenchSystem system) {
    progress.accept("Warming up " + system + " for " + plan.warmUp().toSeconds() + " s");
    long end = System.nanoTime() + plan.warmUp().toNanos();
    for (Experiment start : plan.experiments(Experiment.Type.START)) {
      if (isDue(start, system, 1) && !measure(start, cluster, system)) {
        return;
      }
    }
    List<Experiment> loads = warmUpLoads(system);
    for (int turn = 0; !loads.isEmpty() && System.nanoTime() - end < 0; turn++) {
      Experiment load = loads.get(turn % loads.size());
      // The compiler learns from requests, not from bytes, so the full loads get the smaller part.
      Duration duration =
          plan.warmUp().dividedBy(load.type() == Experiment.Type.FULL_LOAD ? 50 : 2);
      var run = new Experiment.Run(cluster, system, duration, maxBytes, (workload, figure) -> {});
      if (!attempt(load, system, () -> load.measure().accept(run))
          || !clear(load, cluster, system)) {
        return;
      }
    }
  }

  private List<Experiment> warmUpLoads(BenchSystem system) {
    List<Experiment> own =
        plan.loads().stream().filter(load -> plan.systemsFor(load).contains(system)).toList();
    return (own.isEmpty() ? List.of(Latency.ONE_IN_FLIGHT, Throughput.WARM_UP) : own)
        .stream().filter(load -> !hasFailed(load, system)).toList();
  }

  private void takeTurns(Experiment experiment, Consumer<BenchSystem> turn) {
    for (int run = 1; run <= plan.runs(); run++) {
      for (BenchSystem system : plan.systems()) {
        if (isDue(experiment, system, run)) {
          turn.accept(system);
        }
      }
    }
  }

  private boolean isDue(Experiment experiment, BenchSystem system, int run) {
    return plan.systemsFor(experiment).contains(system)
        && !hasFailed(experiment, system)
        && runsDone(experiment, system) < run;
  }

  private int runsDone(Experiment experiment, BenchSystem system) {
    return results.runsOf(experiment.workloads().get(0)).getOrDefault(system, List.of()).size();
  }

  private boolean hasFailed(Experiment experiment, BenchSystem system) {
    return results.failuresOf(experiment.workloads().get(0)).containsKey(system);
  }

  private boolean measure(Experiment experiment, Cluster cluster, BenchSystem system) {
    String turn =
        "run %s of %s, %s".formatted(runsDone(experiment, system) + 1, plan.runs(), system);
    var figures = new EnumMap<Workload, Double>(Workload.class);
    BiConsumer<Workload, Double> note =
        (workload, figure) -> {
          figures.put(workload, figure);
          progress.accept("%s, %s: %.2f %s".formatted(workload, turn, figure, workload.unit()));
        };
    var run = new Experiment.Run(cluster, system, plan.duration(), maxBytes, note);
    return attempt(
        experiment,
        system,
        () -> {
          experiment.measure().accept(run);
          figures.forEach((workload, figure) -> results.add(workload, system, figure));
        });
  }

  private boolean clear(Experiment experiment, Cluster cluster, BenchSystem system) {
    return attempt(
        experiment,
        system,
        () -> {
          for (NodeProcess node : cluster.nodes()) {
            cluster.await(
                "the run's data to be deleted",
                () -> DataFiles.size(node.data()) < EMPTY_NODE_BYTES);
            DataFiles.sync(node.data());
          }
        });
  }

  /** Returns whether the step succeeded. If not, the system's standing cluster is closed. */
  private boolean attempt(Experiment experiment, BenchSystem system, Runnable step) {
    try {
      step.run();
      return true;
    } catch (RuntimeException e) {
      checkOpen.run();
      Throwable cause = Futures.cause(e);
      String reason = Objects.requireNonNullElse(cause.getMessage(), cause.toString());
      experiment.workloads().forEach(workload -> results.fail(workload, system, reason));
      progress.accept(
          "%s failed on %s: %s".formatted(experiment.workloads().get(0), system, reason));
      Optional.ofNullable(standing.remove(system.host())).ifPresent(Cluster::close);
      return false;
    }
  }
}
