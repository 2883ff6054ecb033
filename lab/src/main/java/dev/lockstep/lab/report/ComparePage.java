package dev.lockstep.lab.report;

import static java.util.Objects.requireNonNull;

import dev.lockstep.lab.compare.Result;
import dev.lockstep.lab.compare.Scenario;
import dev.lockstep.lab.rig.Setup;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/** The matrix, and then each trial with its timeline and its logs. */
record ComparePage(CompareReport report) {
  String render() {
    var rules = new StringBuilder();
    report.results().stream()
        .map(result -> result.trial().setup())
        .distinct()
        .sorted()
        .forEach(
            setup ->
                rules
                    .append(Html.tag("dt", setup.toString()))
                    .append(Html.tag("dd", setup.rule())));
    var matrix = new StringBuilder();
    var scenarios = new StringBuilder();
    report
        .byScenario()
        .forEach(
            (scenario, results) -> {
              matrix.append(matrixRow(scenario, results));
              scenarios.append(section(scenario, results));
            });
    return Html.page(
        "compare.html",
        Map.of(
            "rules", rules.toString(),
            "matrix", matrix.toString(),
            "scenarios", scenarios.toString(),
            "conditions", Html.sections(report.conditionsAndSettings())));
  }

  private static String matrixRow(Scenario scenario, List<Result> results) {
    var columns = List.of(new StringBuilder(), new StringBuilder(), new StringBuilder());
    for (Result result : results) {
      Setup setup = result.trial().setup();
      int column = setup == Setup.LOCKSTEP ? 0 : setup == Setup.KAFKA ? 1 : 2;
      columns
          .get(column)
          .append("<p>")
          .append(column == 2 ? Html.tag("code", setup.toString()) + " " : "")
          .append(badge(result))
          .append(Html.tag("small", result.details()))
          .append("</p>");
    }
    return "<tr><th><a href=\"#%s\">%s</a><td>%s<td>%s<td>%s</tr>\n"
        .formatted(scenario, scenario, columns.get(0), columns.get(1), columns.get(2));
  }

  private static String badge(Result result) {
    String style =
        result.evidence().map(found -> found.isHarmed() ? "bad" : "good").orElse("faint");
    return "<b class=\"%s\">%s</b>".formatted(style, Html.escape(result.headline()));
  }

  private static String section(Scenario scenario, List<Result> results) {
    var html = new StringBuilder("<section id=\"" + scenario + "\">");
    html.append(Html.tag("h2", scenario.toString()))
        .append("<p class=\"question\">" + Html.escape(scenario.question()) + "</p>")
        .append(Html.tag("p", mechanismOf(scenario)));
    for (Result result : results) {
      Setup setup = result.trial().setup();
      html.append("<article><h3>" + setup + " " + badge(result) + "</h3>")
          .append(Html.tag("p", result.details()));
      result
          .evidence()
          .ifPresent(
              found -> {
                html.append(TimelineChart.draw(found.history(), found.timeline().events()));
                var logs = new LogChart(found, setup);
                found.timeline().pictures().forEach(picture -> html.append(logs.draw(picture)));
              });
      html.append("</article>\n");
    }
    return html.append("</section>\n").toString();
  }

  private static String mechanismOf(Scenario scenario) {
    var mechanisms = new Properties();
    try {
      mechanisms.load(new java.io.StringReader(Html.resource("mechanisms.properties")));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return requireNonNull(mechanisms.getProperty(scenario.toString()), scenario.toString());
  }
}
