package dev.lockstep.lab.bench;

import static dev.lockstep.lab.bench.Payloads.KIBIBYTE;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/**
 * What to measure, and for how long.
 *
 * @param duration of a bulk run; other runs take a share of it
 * @param warmUp how long each cluster runs the loads before anything is recorded
 */
public record BenchPlan(
    Set<Workload> workloads,
    List<BenchSystem> systems,
    int runs,
    Duration duration,
    Duration warmUp) {

  private static final long EXPECTED_BYTES_PER_SECOND = 400_000_000;

  /** Those that give a chosen workload. They report their other figures too. */
  List<Experiment> experiments(Experiment.Type... types) {
    boolean reads = wantsAny(Throughput.READS);
    List<Experiment> all =
        List.of(
            Latency.ONE_IN_FLIGHT,
            Throughput.TRANSACTIONS,
            Latency.PACED,
            Throughput.of(Workload.SMALL_12, 12, new Payloads(100), false),
            Throughput.of(Workload.DEFAULTS_12, 12, KIBIBYTE, false),
            Throughput.of(Workload.BULK_1, 1, KIBIBYTE, false),
            Throughput.of(Workload.BULK_12, 12, KIBIBYTE, reads),
            Throughput.of(Workload.BULK_100, 100, KIBIBYTE, false),
            Compaction.EXPERIMENT,
            Stalls.FOLLOWER,
            Stalls.LEADER,
            Stalls.ROLLING_RESTART,
            wantsAny(FreshCluster.IDLE.workloads()) ? FreshCluster.IDLE : FreshCluster.COLD_START,
            Growth.EXPERIMENT);
    return all.stream()
        .filter(e -> List.of(types).contains(e.type()) && wantsAny(e.workloads()))
        .toList();
  }

  List<Experiment> loads() {
    return experiments(Experiment.Type.STEADY_LOAD, Experiment.Type.FULL_LOAD);
  }

  /** The workloads that can be measured on a cluster whose processes and files are out of reach. */
  public static List<Workload> needingOnlyClients() {
    var all = new BenchPlan(Set.of(Workload.values()), List.of(), 0, Duration.ZERO, Duration.ZERO);
    return all.loads().stream()
        .flatMap(experiment -> experiment.workloads().stream())
        .filter(workload -> workload != Workload.CONSUME_12)
        .toList();
  }

  /** About the most that one run will write. A machine faster than that ends its runs early. */
  public long expectedBytes() {
    boolean fullLoad = !experiments(Experiment.Type.FULL_LOAD).isEmpty();
    return Math.max(
        fullLoad ? EXPECTED_BYTES_PER_SECOND * duration.toSeconds() : 0,
        wantsAny(Growth.EXPERIMENT.workloads()) ? Growth.LARGE_BYTES + Growth.SMALL_BYTES : 0);
  }

  private boolean wantsAny(List<Workload> some) {
    return !Collections.disjoint(workloads, some);
  }
}
