package dev.lockstep.lab.bench;

import com.google.common.math.Quantiles;
import dev.lockstep.lab.system.Contender;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;

/** Every figure of every run. */
public final class Results {
  private final Map<Workload, Map<Contender, List<Double>>> runs = new EnumMap<>(Workload.class);

  public void add(Workload workload, Contender contender, double figure) {
    runs.computeIfAbsent(workload, none -> new EnumMap<>(Contender.class))
        .computeIfAbsent(contender, none -> new ArrayList<>())
        .add(figure);
  }

  public List<Workload> workloads() {
    return List.copyOf(runs.keySet());
  }

  /** In the order in which they ran. */
  public Map<Contender, List<Double>> runsOf(Workload workload) {
    return runs.getOrDefault(workload, Map.of());
  }

  public OptionalDouble median(Workload workload, Contender contender) {
    List<Double> figures = runsOf(workload).get(contender);
    return figures == null
        ? OptionalDouble.empty()
        : OptionalDouble.of(Quantiles.median().compute(figures));
  }

  /** Lockstep's median over kafka-fsync's, if both ran. */
  public OptionalDouble ratio(Workload workload) {
    OptionalDouble lockstep = median(workload, Contender.LOCKSTEP);
    OptionalDouble kafka = median(workload, Contender.KAFKA_FSYNC);
    return lockstep.isPresent() && kafka.orElse(0) > 0
        ? OptionalDouble.of(lockstep.getAsDouble() / kafka.getAsDouble())
        : OptionalDouble.empty();
  }
}
