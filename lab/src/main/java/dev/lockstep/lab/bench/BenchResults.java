package dev.lockstep.lab.bench;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Table;
import com.google.common.collect.TreeBasedTable;
import com.google.common.math.Quantiles;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;

/** Every figure of every run. */
public final class BenchResults {
  private final Map<Workload, Map<BenchSystem, List<Double>>> runs = new EnumMap<>(Workload.class);
  private final Table<Workload, BenchSystem, String> failures = TreeBasedTable.create();
  private OptionalDouble diskLimit = OptionalDouble.empty();

  /** The MB/s of records that the disk can take for three replicas. */
  public void setDiskLimit(double megabytesPerSecond) {
    diskLimit = OptionalDouble.of(megabytesPerSecond);
  }

  public void fail(Workload workload, BenchSystem system, String reason) {
    runs.computeIfAbsent(workload, none -> new EnumMap<>(BenchSystem.class));
    failures.put(workload, system, reason);
  }

  /** The reason for each system on which a run failed. */
  public Map<BenchSystem, String> failuresOf(Workload workload) {
    return ImmutableMap.copyOf(failures.row(workload));
  }

  public boolean hasFailures() {
    return !failures.isEmpty();
  }

  public void add(Workload workload, BenchSystem system, double figure) {
    runs.computeIfAbsent(workload, none -> new EnumMap<>(BenchSystem.class))
        .computeIfAbsent(system, none -> new ArrayList<>())
        .add(figure);
  }

  public List<Workload> workloads() {
    return List.copyOf(runs.keySet());
  }

  /** In the order in which they ran. */
  public Map<BenchSystem, List<Double>> runsOf(Workload workload) {
    return runs.getOrDefault(workload, Map.of());
  }

  public OptionalDouble median(Workload workload, BenchSystem system) {
    List<Double> figures = runsOf(workload).get(system);
    return figures == null
        ? OptionalDouble.empty()
        : OptionalDouble.of(Quantiles.median().compute(figures));
  }

  /** The system's median over that of the workload's baseline, if both ran. */
  public OptionalDouble ratio(Workload workload, BenchSystem system) {
    OptionalDouble own = median(workload, system);
    OptionalDouble kafka = median(workload, workload.baseline());
    return own.isPresent() && kafka.orElse(0) > 0
        ? OptionalDouble.of(own.getAsDouble() / kafka.getAsDouble())
        : OptionalDouble.empty();
  }

  /**
   * Whether the system meets the workload's target; empty if it has none, or figures are lacking.
   */
  public Optional<Boolean> meetsTarget(Workload workload, BenchSystem system) {
    OptionalDouble own = median(workload, system);
    return workload
        .target()
        .filter(target -> system == BenchSystem.LOCKSTEP || target.coversKafkaApi())
        .filter(target -> own.isPresent())
        .flatMap(target -> target.judge(own.getAsDouble(), ratio(workload, system), diskLimit));
  }
}
