package dev.lockstep.lab.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.html.HtmlEscapers;
import com.google.common.io.Resources;
import dev.lockstep.lab.bench.Workload;
import dev.lockstep.lab.system.Contender;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The report as one page that needs nothing beside it: no script, no font, no picture file. */
record BenchPage(BenchReport report) {
  private static final int LABEL_WIDTH = 90;
  private static final int BAR_WIDTH = 240;
  private static final int ROW_HEIGHT = 26;

  String render() throws IOException {
    String template =
        Resources.toString(Resources.getResource(BenchPage.class, "bench.html"), UTF_8);
    List<Workload> workloads = report.results().workloads();
    return template
        .replace("<!--head-->", cells("th", BenchReport.COLUMNS))
        .replace("<!--rows-->", workloads.stream().map(this::row).collect(joining("\n")))
        .replace("<!--charts-->", workloads.stream().map(this::chart).collect(joining("\n")))
        .replace(
            "<!--conditions-->",
            report.conditions().entrySet().stream().map(BenchPage::section).collect(joining("\n")));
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

  private static String section(Map.Entry<String, Map<String, String>> section) {
    return section.getValue().entrySet().stream()
        .map(
            fact ->
                "<dt>" + escape(fact.getKey()) + "</dt><dd>" + escape(fact.getValue()) + "</dd>")
        .collect(joining("", "<h2>" + escape(section.getKey()) + "</h2><dl>", "</dl>"));
  }

  private static String cells(String tag, List<String> texts) {
    return texts.stream()
        .map(text -> "<" + tag + ">" + escape(text) + "</" + tag + ">")
        .collect(joining());
  }

  private static String escape(String text) {
    return HtmlEscapers.htmlEscaper().escape(text);
  }
}
