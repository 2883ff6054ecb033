package dev.lockstep.lab.bench;

import static dev.lockstep.lab.load.Values.KIBIBYTE;

import dev.lockstep.lab.load.Values;
import dev.lockstep.lab.system.Contender;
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
    List<Contender> contenders,
    int runs,
    Duration duration,
    Duration warmUp) {

  private static final long BRISK_BYTES_PER_SECOND = 400_000_000;

  /** Those that yield a chosen workload. They report their other figures too. */
  List<Experiment> experiments(Experiment.Needs needs) {
    List<Workload> reads = List.of(Workload.CONSUME_12, Workload.CONSUME_12_WARM);
    List<Workload> idle =
        List.of(Workload.IDLE_1000, Workload.IDLE_1000_MEMORY, Workload.FAILOVER_1000);
    List<Experiment> all =
        List.of(
            new OneInFlight(),
            new Commits(),
            new PacedLatency(),
            new Throughput(Workload.SMALL_12, 12, new Values(100), false),
            new Throughput(Workload.BULK_1, 1, KIBIBYTE, false),
            new Throughput(Workload.BULK_12, 12, KIBIBYTE, wantsAny(reads)),
            new Throughput(Workload.BULK_100, 100, KIBIBYTE, false),
            new Compaction(),
            new Stalls(/* ofLeader= */ false),
            new Stalls(/* ofLeader= */ true),
            new RollingRestart(),
            new FreshCluster(wantsAny(idle)),
            new Growth());
    return all.stream().filter(e -> e.needs() == needs && wantsAny(e.yields())).toList();
  }

  /** The workloads that can be measured on a cluster whose processes and files are out of reach. */
  public static List<Workload> needingOnlyClients() {
    var everything =
        new BenchPlan(Set.of(Workload.values()), List.of(), 0, Duration.ZERO, Duration.ZERO);
    return everything.experiments(Experiment.Needs.CLIENTS).stream()
        .flatMap(experiment -> experiment.yields().stream())
        .filter(workload -> workload != Workload.CONSUME_12)
        .toList();
  }

  /** About the most that one run will write. A machine faster than that ends its runs early. */
  public long expectedBytes() {
    boolean floods = experiments(Experiment.Needs.CLIENTS).stream().anyMatch(Experiment::floods);
    return Math.max(
        floods ? BRISK_BYTES_PER_SECOND * duration.toSeconds() : 0,
        wantsAny(new Growth().yields()) ? Growth.LARGE_BYTES + Growth.SMALL_BYTES : 0);
  }

  private boolean wantsAny(List<Workload> some) {
    return !Collections.disjoint(workloads, some);
  }
}
