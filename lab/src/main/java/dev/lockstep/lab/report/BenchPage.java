package dev.lockstep.lab.report;

import static dev.lockstep.lab.report.Html.cells;
import static dev.lockstep.lab.report.Html.escape;
import static java.util.stream.Collectors.joining;

import dev.lockstep.lab.bench.Workload;
import dev.lockstep.lab.system.Contender;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The report as one page that needs nothing beside it: no script, no font, no picture file. */
record BenchPage(BenchReport report) {
  private static final int LABEL_WIDTH = 90;
  private static final int BAR_WIDTH = 240;
  private static final int ROW_HEIGHT = 26;

  String render() {
    List<Workload> workloads = report.results().workloads();
    return Html.page(
        "bench.html",
        Map.of(
            "head", cells("th", report.columns()),
            "rows", workloads.stream().map(this::row).collect(joining("\n")),
            "charts", workloads.stream().map(this::chart).collect(joining("\n")),
            "conditions", Html.sections(report.conditions())));
  }

  private String row(Workload workload) {
    List<String> row = report.row(workload);
    return "<tr class=\"%s\">%s</tr>".formatted(row.get(row.size() - 1), cells("td", row));
  }

  private String chart(Workload workload) {
    Map<Contender, List<Double>> runs = report.results().runsOf(workload);
    double largest =
        runs.values().stream().flatMap(List::stream).reduce(Double.MIN_VALUE, Math::max);
    var bars = new StringBuilder();
    int top = 0;
    for (Map.Entry<Contender, List<Double>> system : runs.entrySet()) {
      double median = report.results().median(workload, system.getKey()).orElseThrow();
      bars.append(bar(system.getKey(), median, system.getValue(), BAR_WIDTH / largest, top));
      top += ROW_HEIGHT;
    }
    String better = workload.unit().endsWith("/s") ? "more" : "less";
    return "<figure><figcaption><b>%s</b> %s <i>%s; %s is better</i></figcaption><svg viewBox=\"0 0 410 %s\" role=\"img\">%s</svg></figure>"
        .formatted(
            workload, escape(workload.description()), escape(workload.unit()), better, top, bars);
  }

  private static String bar(
      Contender contender, double median, List<Double> runs, double scale, int top) {
    var svg = new StringBuilder("<g transform=\"translate(" + LABEL_WIDTH + " " + top + ")\">");
    svg.append("<text x=\"-8\" y=\"17\" text-anchor=\"end\">").append(contender).append("</text>");
    svg.append(
        String.format(
            Locale.ROOT,
            "<rect class=\"%s\" y=\"4\" height=\"18\" width=\"%.1f\"/>",
            contender,
            median * scale));
    for (double run : runs) {
      svg.append(
          String.format(Locale.ROOT, "<circle cx=\"%.1f\" cy=\"13\" r=\"2.5\"/>", run * scale));
    }
    svg.append("<text x=\"").append(BAR_WIDTH + 10).append("\" y=\"17\">");
    return svg.append(BenchReport.format(median)).append("</text></g>").toString();
  }
}
