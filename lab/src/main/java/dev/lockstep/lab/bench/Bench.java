package dev.lockstep.lab.bench;

import com.google.common.collect.Iterables;
import dev.lockstep.lab.bench.Experiment.Needs;
import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.system.Cluster;
import dev.lockstep.lab.system.Contender;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;

/** Runs a plan: the systems take turns at each experiment, so that a slow spell hits them alike. */
public final class Bench {
  /** What a node keeps once its topics are deleted: its metadata, and a stretch of Raft log. */
  private static final long EMPTY_NODE_BYTES = 600 << 20;

  private final BenchPlan plan;
  private final Function<Contender, Cluster> launch;
  private final long maxBytes;
  private final Consumer<String> progress;
  private final Results results;

  /**
   * Figures go to {@code results} as they come, so that a run that fails keeps the earlier ones.
   *
   * @param maxBytes the most that one run may write
   */
  public Bench(
      BenchPlan plan,
      Function<Contender, Cluster> launch,
      long maxBytes,
      Consumer<String> progress,
      Results results) {
    this.plan = plan;
    this.launch = launch;
    this.maxBytes = maxBytes;
    this.progress = progress;
    this.results = results;
  }

  public void run() {
    runOnStandingClusters();
    for (Experiment experiment : plan.experiments(Needs.FRESH_CLUSTER)) {
      takeTurns(
          experiment,
          contender -> {
            try (Cluster cluster = launch.apply(contender)) {
              return experiment.measure(new Run(cluster, contender, plan.duration(), maxBytes));
            }
          });
    }
  }

  /** The cluster whose turn it is not stays up, idle and without topics, to keep its warm-up. */
  private void runOnStandingClusters() {
    List<Experiment> loads = plan.experiments(Needs.CLIENTS);
    List<Experiment> faults = plan.experiments(Needs.PROCESSES);
    if (loads.isEmpty() && faults.isEmpty()) {
      return;
    }
    var clusters = new EnumMap<Contender, Cluster>(Contender.class);
    try {
      for (Contender contender : plan.contenders()) {
        if (!clusters.containsKey(contender.host())) {
          Cluster cluster = launch.apply(contender);
          clusters.put(contender.host(), cluster);
          warmUp(cluster, contender, loads.isEmpty() ? List.of(new OneInFlight()) : loads);
        }
      }
      for (Experiment experiment : Iterables.concat(loads, faults)) {
        takeTurns(
            experiment,
            contender ->
                runAndClear(
                    experiment,
                    clusters.computeIfAbsent(contender.host(), none -> launch.apply(contender)),
                    contender,
                    plan.duration()));
      }
    } finally {
      clusters.values().forEach(Cluster::close);
    }
  }

  private void warmUp(Cluster cluster, Contender contender, List<Experiment> loads) {
    progress.accept("Warming up " + contender + " for " + plan.warmUp().toSeconds() + " s");
    long end = System.nanoTime() + plan.warmUp().toNanos();
    for (int turn = 0; System.nanoTime() - end < 0; turn++) {
      Experiment load = loads.get(turn % loads.size());
      // The compiler learns from requests, not from bytes, so the floods get the smaller part.
      runAndClear(load, cluster, contender, plan.warmUp().dividedBy(load.floods() ? 50 : 2));
    }
  }

  private void takeTurns(
      Experiment experiment, Function<Contender, Map<Workload, Double>> measure) {
    for (int run = 1; run <= plan.runs(); run++) {
      for (Contender contender : plan.contenders()) {
        if (experiment.appliesTo(contender)) {
          String turn = "run " + run + " of " + plan.runs() + ", " + contender;
          new TreeMap<>(measure.apply(contender))
              .forEach(
                  (workload, figure) -> {
                    results.add(workload, contender, figure);
                    progress.accept(
                        "%s, %s: %.2f %s".formatted(workload, turn, figure, workload.unit()));
                  });
        }
      }
    }
  }

  private Map<Workload, Double> runAndClear(
      Experiment experiment, Cluster cluster, Contender contender, Duration duration) {
    Map<Workload, Double> figures =
        experiment.measure(new Run(cluster, contender, duration, maxBytes));
    for (NodeProcess node : cluster.nodes()) {
      Waiting.until(
          "the run's data to be deleted", () -> DataFiles.size(node.data()) < EMPTY_NODE_BYTES);
      DataFiles.settle(node.data());
    }
    return figures;
  }
}
