package dev.lockstep.lab.report;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Lists;
import com.google.common.math.Quantiles;
import dev.lockstep.lab.bench.BenchResults;
import dev.lockstep.lab.bench.BenchSystem;
import dev.lockstep.lab.bench.Target;
import dev.lockstep.lab.bench.Workload;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.Stream;

/**
 * A benchmark's figures with the conditions that they were taken under.
 *
 * @param facts by heading: the run, the hardware, and each system's settings
 */
public record BenchReport(BenchResults results, Map<String, Map<String, String>> facts)
    implements Report {
  private static final int BAR_WIDTH = 240;
  private static final int BAR_SPACING = 26;

  /** The workload, its unit, the ratio, the target and the verdict. */
  private static final int FIXED_COLUMNS = 5;

  private static final String FAILED = "failed";

  record Failure(Workload workload, BenchSystem system, String reason) {}

  record SystemFigures(BenchSystem system, double median, List<Double> runs) {}

  record Chart(
      Workload workload,
      List<String> cells,
      String verdict,
      String better,
      int height,
      List<Bar> bars) {}

  record Bar(BenchSystem system, String median, int top, double width, List<Double> dots) {}

  @Override
  public String template() {
    return "bench.html";
  }

  List<String> columns() {
    var columns = new ArrayList<>(List.of("Workload", "Unit"));
    shown().forEach(system -> columns.add(system.toString()));
    if (hasRun(BenchSystem.LOCKSTEP_KAFKA)) {
      columns.add("Kafka API ratio");
    }
    columns.addAll(List.of("Ratio", "Target", ""));
    return columns;
  }

  private List<BenchSystem> shown() {
    return Stream.of(BenchSystem.values())
        .filter(system -> system == BenchSystem.LOCKSTEP || system.isKafka() || hasRun(system))
        .toList();
  }

  private boolean hasRun(BenchSystem system) {
    return results.workloads().stream()
        .anyMatch(
            workload ->
                results.runsOf(workload).containsKey(system)
                    || results.failuresOf(workload).containsKey(system));
  }

  List<Failure> failures() {
    var failures = new ArrayList<Failure>();
    for (Workload workload : results.workloads()) {
      results
          .failuresOf(workload)
          .forEach((system, reason) -> failures.add(new Failure(workload, system, reason)));
    }
    return failures;
  }

  List<Chart> charts() {
    return Lists.transform(results.workloads(), this::chart);
  }

  private Chart chart(Workload workload) {
    List<SystemFigures> figures = figures(workload);
    double scale =
        BAR_WIDTH
            / figures.stream().flatMap(s -> s.runs().stream()).reduce(Double.MIN_VALUE, Math::max);
    var bars = new ArrayList<Bar>();
    for (SystemFigures own : figures) {
      List<Double> dots = Lists.transform(own.runs(), run -> run * scale);
      int top = bars.size() * BAR_SPACING;
      bars.add(new Bar(own.system(), format(own.median()), top, own.median() * scale, dots));
    }
    List<String> cells = row(workload);
    String better =
        workload.unit().endsWith("/s") || workload.target().filter(Target::isFloor).isPresent()
            ? "more"
            : "less";
    return new Chart(
        workload, cells, cells.get(cells.size() - 1), better, bars.size() * BAR_SPACING, bars);
  }

  private List<SystemFigures> figures(Workload workload) {
    var figures = new ArrayList<SystemFigures>();
    results
        .runsOf(workload)
        .forEach(
            (system, runs) ->
                figures.add(new SystemFigures(system, Quantiles.median().compute(runs), runs)));
    return figures;
  }

  @Override
  public void describe(ObjectNode json) {
    ArrayNode workloads = json.putArray("workloads");
    for (Workload workload : results.workloads()) {
      ObjectNode entry = workloads.addObject().put("name", workload.toString());
      entry.put("unit", workload.unit()).putPOJO("results", figures(workload));
      results.ratio(workload, BenchSystem.LOCKSTEP).ifPresent(ratio -> entry.put("ratio", ratio));
      results
          .ratio(workload, BenchSystem.LOCKSTEP_KAFKA)
          .ifPresent(ratio -> entry.put("kafkaApiRatio", ratio));
      entry.put("ratioTo", workload.baseline().toString());
      workload.target().ifPresent(target -> entry.put("target", target.toString()));
      entry.put("verdict", verdict(workload));
    }
    json.putPOJO("failures", failures());
    json.putPOJO("conditions", facts);
  }

  @Override
  public String toTable() {
    var rows = new ArrayList<>(List.of(columns()));
    results.workloads().forEach(workload -> rows.add(row(workload)));
    var table = new StringBuilder();
    String layout =
        "%-25s %-12s" + " %15s".repeat(columns().size() - FIXED_COLUMNS) + " %7s  %-38s %s";
    for (List<String> row : rows) {
      table.append(layout.formatted(row.toArray()).stripTrailing()).append('\n');
    }
    for (Failure failure : failures()) {
      table.append(
          "%s failed on %s: %s%n"
              .formatted(failure.workload(), failure.system(), failure.reason()));
    }
    return table.toString();
  }

  /** The cells under {@link #columns}. */
  List<String> row(Workload workload) {
    var cells = new ArrayList<>(List.of(workload.toString(), workload.unit()));
    for (BenchSystem system : shown()) {
      cells.add(
          results.failuresOf(workload).containsKey(system)
              ? FAILED
              : format(results.median(workload, system)));
    }
    if (hasRun(BenchSystem.LOCKSTEP_KAFKA)) {
      cells.add(format(results.ratio(workload, BenchSystem.LOCKSTEP_KAFKA)));
    }
    cells.add(format(results.ratio(workload, BenchSystem.LOCKSTEP)));
    cells.add(workload.target().map(Object::toString).orElse(""));
    cells.add(verdict(workload));
    return cells;
  }

  private String verdict(Workload workload) {
    if (results.failuresOf(workload).keySet().stream().anyMatch(system -> !system.isKafka())) {
      return FAILED;
    }
    Optional<Boolean> own = results.meetsTarget(workload, BenchSystem.LOCKSTEP);
    Optional<Boolean> kafkaApi = results.meetsTarget(workload, BenchSystem.LOCKSTEP_KAFKA);
    if (!own.orElse(true)) {
      return "missed";
    }
    if (!kafkaApi.orElse(true)) {
      return "missed by lockstep-kafka";
    }
    return own.isPresent() || kafkaApi.isPresent() ? "met" : "";
  }

  private static String format(OptionalDouble figure) {
    return figure.isPresent() ? format(figure.getAsDouble()) : "";
  }

  /** About three significant digits. */
  private static String format(double figure) {
    int decimals = figure >= 100 ? 0 : figure >= 10 ? 1 : figure >= 0.1 ? 2 : 3;
    return String.format(Locale.ROOT, "%,." + decimals + "f", figure);
  }
}
