package dev.lockstep.lab.report;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.lab.bench.Results;
import dev.lockstep.lab.bench.Workload;
import dev.lockstep.lab.system.Contender;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.stream.Stream;

/**
 * A benchmark's figures with the conditions that they were taken under.
 *
 * @param conditions by heading: the run, the hardware, and each system's settings
 */
public record BenchReport(Results results, Map<String, Map<String, String>> conditions)
    implements Report {
  List<String> columns() {
    var columns = new ArrayList<>(List.of("Workload", "Unit"));
    shown().forEach(contender -> columns.add(contender.toString()));
    columns.addAll(List.of("Ratio", "Target", ""));
    return columns;
  }

  private List<Contender> shown() {
    boolean withTls =
        results.workloads().stream()
            .anyMatch(workload -> results.runsOf(workload).containsKey(Contender.LOCKSTEP_TLS));
    return Stream.of(Contender.values())
        .filter(contender -> withTls || contender != Contender.LOCKSTEP_TLS)
        .toList();
  }

  @Override
  public String toHtml() {
    return new BenchPage(this).render();
  }

  @Override
  public String toJson() {
    var mapper = new ObjectMapper();
    ObjectNode root = mapper.createObjectNode();
    ArrayNode workloads = root.putArray("workloads");
    for (Workload workload : results.workloads()) {
      ObjectNode entry =
          workloads.addObject().put("name", workload.toString()).put("unit", workload.unit());
      ArrayNode systems = entry.putArray("results");
      results
          .runsOf(workload)
          .forEach(
              (contender, runs) ->
                  systems
                      .addObject()
                      .put("system", contender.toString())
                      .put("median", results.median(workload, contender).orElseThrow())
                      .set("runs", mapper.valueToTree(runs)));
      results.ratio(workload).ifPresent(ratio -> entry.put("ratio", ratio));
    }
    root.set("conditions", mapper.valueToTree(conditions));
    return root.toPrettyString();
  }

  @Override
  public String toTable() {
    var rows = new ArrayList<>(List.of(columns()));
    results.workloads().forEach(workload -> rows.add(row(workload)));
    var table = new StringBuilder();
    String layout = "%-22s %-12s" + " %12s".repeat(shown().size()) + " %7s  %-13s %s";
    for (List<String> row : rows) {
      table.append(layout.formatted(row.toArray()).stripTrailing()).append('\n');
    }
    return table.toString();
  }

  /** The cells under {@link #columns}. */
  List<String> row(Workload workload) {
    var cells = new ArrayList<>(List.of(workload.toString(), workload.unit()));
    for (Contender contender : shown()) {
      cells.add(format(results.median(workload, contender)));
    }
    OptionalDouble ratio = results.ratio(workload);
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
  static String format(double figure) {
    int decimals = figure >= 100 ? 0 : figure >= 10 ? 1 : figure >= 0.1 ? 2 : 3;
    return String.format(Locale.ROOT, "%,." + decimals + "f", figure);
  }
}
