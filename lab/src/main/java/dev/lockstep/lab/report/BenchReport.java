package dev.lockstep.lab.report;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Lists;
import com.google.common.math.Quantiles;
import dev.lockstep.lab.bench.BenchResults;
import dev.lockstep.lab.bench.BenchSystem;
import dev.lockstep.lab.bench.Workload;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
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
        .anyMatch(workload -> results.runsOf(workload).containsKey(system));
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
    String better = workload.unit().endsWith("/s") ? "more" : "less";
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
    }
    json.putPOJO("conditions", facts);
  }

  @Override
  public String toTable() {
    var rows = new ArrayList<>(List.of(columns()));
    results.workloads().forEach(workload -> rows.add(row(workload)));
    var table = new StringBuilder();
    String layout =
        "%-22s %-12s" + " %15s".repeat(columns().size() - FIXED_COLUMNS) + " %7s  %-13s %s";
    for (List<String> row : rows) {
      table.append(layout.formatted(row.toArray()).stripTrailing()).append('\n');
    }
    return table.toString();
  }

  /** The cells under {@link #columns}. */
  List<String> row(Workload workload) {
    var cells = new ArrayList<>(List.of(workload.toString(), workload.unit()));
    for (BenchSystem system : shown()) {
      cells.add(format(results.median(workload, system)));
    }
    if (hasRun(BenchSystem.LOCKSTEP_KAFKA)) {
      cells.add(format(results.ratio(workload, BenchSystem.LOCKSTEP_KAFKA)));
    }
    OptionalDouble ratio = results.ratio(workload, BenchSystem.LOCKSTEP);
    cells.add(format(ratio));
    var target = workload.target().filter(any -> ratio.isPresent());
    cells.add(target.map(Object::toString).orElse(""));
    cells.add(target.map(t -> t.isMetBy(ratio.getAsDouble()) ? "met" : "missed").orElse(""));
    return cells;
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
