package dev.lockstep.lab.bench;

import static dev.lockstep.lab.bench.Experiment.Type.FAULT;
import static dev.lockstep.lab.bench.Experiment.Type.FRESH_CLUSTER;
import static dev.lockstep.lab.bench.Experiment.Type.FRESH_LOCKSTEP;
import static dev.lockstep.lab.bench.Experiment.Type.FULL_LOAD;

import com.google.common.collect.Iterables;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Runs a plan: the systems take turns at each experiment, so that a slow spell hits them alike.
 *
 * @param maxBytes the most that one run may write
 * @param results gets the figures as they come, so that a run that fails keeps the earlier ones
 */
public record Bench(
    BenchPlan plan,
    Function<BenchSystem, Cluster> launch,
    long maxBytes,
    Consumer<String> progress,
    BenchResults results) {
  /** What a node keeps once its topics are deleted: its metadata, and a stretch of Raft log. */
  private static final long EMPTY_NODE_BYTES = 600 << 20;

  public void run() {
    runOnStandingClusters();
    for (Experiment experiment : plan.experiments(FRESH_CLUSTER, FRESH_LOCKSTEP)) {
      takeTurns(
          experiment,
          system -> {
            try (Cluster cluster = launch.apply(system)) {
              return experiment.run(cluster, system, plan.duration(), maxBytes);
            }
          });
    }
  }

  /** The cluster whose turn it is not stays up, idle and without topics, to keep its warm-up. */
  private void runOnStandingClusters() {
    List<Experiment> loads = plan.loads();
    List<Experiment> faults = plan.experiments(FAULT);
    if (loads.isEmpty() && faults.isEmpty()) {
      return;
    }
    var clusters = new EnumMap<BenchSystem, Cluster>(BenchSystem.class);
    try {
      for (BenchSystem system : plan.systems()) {
        if (!clusters.containsKey(system.host())) {
          Cluster cluster = launch.apply(system);
          clusters.put(system.host(), cluster);
          warmUp(cluster, system, loads.isEmpty() ? List.of(Latency.ONE_IN_FLIGHT) : loads);
        }
      }
      for (Experiment experiment : Iterables.concat(loads, faults)) {
        takeTurns(
            experiment,
            system -> {
              Cluster cluster =
                  clusters.computeIfAbsent(system.host(), any -> launch.apply(system));
              return runAndClear(experiment, cluster, system, plan.duration());
            });
      }
    } finally {
      clusters.values().forEach(Cluster::close);
    }
  }

  private void warmUp(Cluster cluster, BenchSystem system, List<Experiment> loads) {
    progress.accept("Warming up " + system + " for " + plan.warmUp().toSeconds() + " s");
    long end = System.nanoTime() + plan.warmUp().toNanos();
    for (int turn = 0; System.nanoTime() - end < 0; turn++) {
      Experiment load = loads.get(turn % loads.size());
      // The compiler learns from requests, not from bytes, so the full loads get the smaller part.
      runAndClear(
          load, cluster, system, plan.warmUp().dividedBy(load.type() == FULL_LOAD ? 50 : 2));
    }
  }

  private void takeTurns(
      Experiment experiment, Function<BenchSystem, Map<Workload, Double>> measure) {
    for (int run = 1; run <= plan.runs(); run++) {
      for (BenchSystem system : plan.systems()) {
        if (experiment.type() != FRESH_LOCKSTEP || !system.isKafka()) {
          String turn = "run " + run + " of " + plan.runs() + ", " + system;
          for (Map.Entry<Workload, Double> figure : measure.apply(system).entrySet()) {
            Workload workload = figure.getKey();
            results.add(workload, system, figure.getValue());
            progress.accept(
                "%s, %s: %.2f %s".formatted(workload, turn, figure.getValue(), workload.unit()));
          }
        }
      }
    }
  }

  private Map<Workload, Double> runAndClear(
      Experiment experiment, Cluster cluster, BenchSystem system, Duration duration) {
    Map<Workload, Double> figures = experiment.run(cluster, system, duration, maxBytes);
    for (NodeProcess node : cluster.nodes()) {
      Waiting.until(
          "the run's data to be deleted", () -> DataFiles.size(node.data()) < EMPTY_NODE_BYTES);
      DataFiles.sync(node.data());
    }
    return figures;
  }
}
