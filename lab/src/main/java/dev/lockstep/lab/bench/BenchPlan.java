package dev.lockstep.lab.bench;

import static dev.lockstep.lab.bench.Payloads.KIBIBYTE;

import com.google.common.collect.ImmutableSet;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What to measure, and for how long.
 *
 * @param duration of a bulk run; other runs take a share of it
 * @param warmUp how long each cluster runs the loads before anything is recorded
 * @param brief whether to leave out the runs that only add a column to a row
 */
public record BenchPlan(
    Set<Workload> workloads,
    List<BenchSystem> systems,
    int runs,
    Duration duration,
    Duration warmUp,
    boolean brief) {

  private static final long EXPECTED_BYTES_PER_SECOND = 400_000_000;
  private static final ImmutableSet<Workload> NEEDING_PROCESSES =
      ImmutableSet.of(
          Workload.COMPACT_FILL_SETTLE,
          Workload.CONSUME_12,
          Workload.CPU_500,
          Workload.FANOUT_8,
          Workload.FANOUT_8_DISK,
          Workload.BACKLOG_READ_P99_BEFORE,
          Workload.BACKLOG_READ_P99,
          Workload.BACKLOG_READ,
          Workload.BACKLOG_READ_RATE);

  /** Those that give a chosen workload. They report their other figures too. */
  List<Experiment> experiments(Experiment.Type... types) {
    boolean reads = wantsAny(Throughput.READS);
    boolean cleans =
        Compaction.EXPERIMENT.workloads().stream()
            .anyMatch(
                workload ->
                    !Compaction.FILL_ONLY.workloads().contains(workload)
                        && workloads.contains(workload));
    // These time the start on their way.
    boolean startsAnyway =
        Stream.of(ColdStart.FIRST_MINUTE, ManyPartitions.THOUSAND, ManyPartitions.TEN_THOUSAND)
            .anyMatch(e -> wantsAny(e.workloads()));
    List<Experiment> all =
        List.of(
            Latency.ONE_IN_FLIGHT,
            Throughput.TRANSACTIONS,
            Latency.PACED,
            Latency.LONE_RECORDS,
            Throughput.of(Workload.SMALL_12, 12, new Payloads(100), false),
            Throughput.of(Workload.DEFAULTS_12, 12, KIBIBYTE, false),
            Throughput.of(Workload.BULK_1, 1, KIBIBYTE, false),
            Throughput.of(Workload.BULK_12, 12, KIBIBYTE, reads),
            Throughput.of(Workload.BULK_100, 100, KIBIBYTE, false),
            FanOut.EXPERIMENT,
            BacklogRead.EXPERIMENT,
            cleans ? Compaction.EXPERIMENT : Compaction.FILL_ONLY,
            Members.EXPERIMENT,
            Overload.EXPERIMENT,
            CatchUp.EXPERIMENT,
            Stalls.FOLLOWER,
            Stalls.LEADER,
            Stalls.ROLLING_RESTART,
            ColdStart.FIRST_MINUTE,
            ColdStart.ALONE,
            ManyPartitions.THOUSAND,
            ManyPartitions.TEN_THOUSAND,
            Growth.EXPERIMENT);
    return all.stream()
        .filter(e -> List.of(types).contains(e.type()) && wantsAny(e.workloads()))
        .filter(e -> !(startsAnyway && e.equals(ColdStart.ALONE)))
        .toList();
  }

  List<BenchSystem> systemsFor(Experiment experiment) {
    return systems.stream()
        .filter(system -> experiment.type() != Experiment.Type.FRESH_LOCKSTEP || !system.isKafka())
        .filter(system -> !brief || isEssential(system, experiment))
        .toList();
  }

  /** The loads are short, so they run on both Kafkas. */
  private static boolean isEssential(BenchSystem system, Experiment experiment) {
    List<Workload> given = experiment.workloads();
    boolean againstFsync =
        given.stream().anyMatch(workload -> workload.baseline() == BenchSystem.KAFKA_FSYNC);
    boolean againstKafka =
        given.stream().anyMatch(w -> w.target().isPresent() && w.baseline() == BenchSystem.KAFKA);
    boolean load =
        experiment.type() == Experiment.Type.STEADY_LOAD
            || experiment.type() == Experiment.Type.FULL_LOAD;
    return switch (system) {
      case LOCKSTEP, LOCKSTEP_TLS -> true;
      case LOCKSTEP_KAFKA ->
          given.stream().flatMap(w -> w.target().stream()).anyMatch(Target::coversKafkaApi);
      case KAFKA_FSYNC -> load || againstFsync;
      case KAFKA -> load || againstKafka || !againstFsync;
    };
  }

  List<Experiment> loads() {
    return experiments(Experiment.Type.STEADY_LOAD, Experiment.Type.FULL_LOAD);
  }

  /** The workloads that can be measured on a cluster whose processes and files are out of reach. */
  public static List<Workload> needingOnlyClients() {
    var all =
        new BenchPlan(
            Set.of(Workload.values()),
            List.of(),
            0,
            Duration.ZERO,
            Duration.ZERO,
            /* brief= */ false);
    return all.loads().stream()
        .flatMap(experiment -> experiment.workloads().stream())
        .filter(workload -> !NEEDING_PROCESSES.contains(workload))
        .toList();
  }

  /** About the most that one run will write. A machine faster than that ends its runs early. */
  public long expectedBytes() {
    boolean fullLoad =
        !experiments(Experiment.Type.FULL_LOAD).isEmpty()
            || wantsAny(Overload.EXPERIMENT.workloads())
            || wantsAny(CatchUp.EXPERIMENT.workloads());
    return Math.max(
        fullLoad ? EXPECTED_BYTES_PER_SECOND * duration.toSeconds() : 0,
        wantsAny(Growth.EXPERIMENT.workloads()) ? Growth.LARGE_BYTES + Growth.SMALL_BYTES : 0);
  }

  private boolean wantsAny(List<Workload> some) {
    return !Collections.disjoint(workloads, some);
  }
}
