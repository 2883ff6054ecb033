package dev.lockstep.lab.bench;

import com.google.common.math.Quantiles;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;

/** Every figure of every run. */
public final class BenchResults {
  private final Map<Workload, Map<BenchSystem, List<Double>>> runs = new EnumMap<>(Workload.class);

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

  /** The system's median over kafka-fsync's, if both ran. */
  public OptionalDouble ratio(Workload workload, BenchSystem system) {
    OptionalDouble own = median(workload, system);
    OptionalDouble kafka = median(workload, BenchSystem.KAFKA_FSYNC);
    return own.isPresent() && kafka.orElse(0) > 0
        ? OptionalDouble.of(own.getAsDouble() / kafka.getAsDouble())
        : OptionalDouble.empty();
  }
}
