package dev.lockstep.lab.report;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Lists;
import dev.lockstep.lab.compare.Scenario;
import dev.lockstep.lab.compare.SystemConfig;
import dev.lockstep.lab.compare.TrialResult;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.kafka.KafkaSettings;
import dev.lockstep.lab.support.Labels;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.ResourceBundle;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * What each system kept in each scenario.
 *
 * @param conditions by heading: the run and the hardware
 */
public record CompareReport(List<TrialResult> results, Map<String, Map<String, String>> conditions)
    implements Report {
  /** Each has a column of the matrix, and a last one has the systems with other settings. */
  private static final ImmutableList<SystemConfig> USUAL =
      ImmutableList.of(SystemConfig.LOCKSTEP, SystemConfig.LOCKSTEP_KAFKA, SystemConfig.KAFKA);

  record Section(Scenario scenario, List<Cell> cells) {
    List<List<Cell>> columns() {
      return IntStream.rangeClosed(0, USUAL.size())
          .mapToObj(n -> cells.stream().filter(c -> c.column() == n).toList())
          .toList();
    }

    String mechanism() {
      return ResourceBundle.getBundle(Report.class.getPackageName() + ".mechanisms")
          .getString(scenario.toString());
    }
  }

  record Cell(SystemConfig system, TrialResult result) {
    int column() {
      return isVariant() ? USUAL.size() : USUAL.indexOf(system);
    }

    boolean isVariant() {
      return !USUAL.contains(system);
    }

    String style() {
      return result.evidence().map(found -> found.hasViolations() ? "bad" : "good").orElse("faint");
    }

    List<String> charts() {
      var charts = new ArrayList<String>();
      for (TrialResult.Evidence found : result.evidence().stream().toList()) {
        charts.add(TimelineChart.draw(found.history(), found.timeline().actions()));
        charts.addAll(
            Lists.transform(found.timeline().captures(), new LogChart(found, system)::draw));
      }
      return charts;
    }
  }

  @Override
  public String template() {
    return "compare.html";
  }

  @Override
  public void describe(ObjectNode json) {
    ArrayNode scenarios = json.putArray("scenarios");
    for (Section section : sections()) {
      ArrayNode systems =
          scenarios.addObject().putPOJO("name", section.scenario()).putArray("results");
      section.cells().forEach(cell -> describe(cell.result(), systems.addObject()));
    }
    json.putPOJO("conditions", facts());
  }

  private static void describe(TrialResult result, ObjectNode json) {
    json.putPOJO("system", result.trial().system()).put("status", Labels.of(result.status()));
    if (result.evidence().isEmpty()) {
      json.put("reason", result.reason());
      return;
    }
    TrialResult.Evidence found = result.evidence().get();
    json.setAll(new ObjectMapper().<ObjectNode>valueToTree(found));
    json.putPOJO("findings", found.timeline().findings());
  }

  @Override
  public String toTable() {
    var table = new StringBuilder();
    for (Section section : sections()) {
      table.append(section.scenario()).append('\n');
      for (Cell cell : section.cells()) {
        String row =
            "  %-18s %-20s  %s"
                .formatted(cell.system(), cell.result().headline(), cell.result().details());
        table.append(row.stripTrailing()).append('\n');
      }
    }
    return table.toString();
  }

  List<Section> sections() {
    var cells = new TreeMap<Scenario, List<Cell>>();
    for (TrialResult result : results) {
      cells
          .computeIfAbsent(result.trial().scenario(), any -> new ArrayList<>())
          .add(new Cell(result.trial().system(), result));
    }
    return cells.entrySet().stream().map(e -> new Section(e.getKey(), e.getValue())).toList();
  }

  List<SystemConfig> systems() {
    return results.stream().map(result -> result.trial().system()).distinct().sorted().toList();
  }

  @Override
  public Map<String, Map<String, String>> facts() {
    var changes = new LinkedHashMap<String, String>();
    changes.put("Every JVM", String.join(" ", Cluster.QUICK_START) + " " + Cluster.HEAP);
    systems().forEach(system -> changes.put(system.toString(), system.changes()));
    for (Scenario scenario : Lists.transform(sections(), Section::scenario)) {
      var own = new StringJoiner(" ");
      if (!scenario.policy().settings().isEmpty()) {
        own.add(
            "Topic, in both systems: " + KafkaSettings.join(scenario.policy().settings()) + ".");
      }
      if (!scenario.brokerSettings().isEmpty()) {
        own.add("Brokers: " + KafkaSettings.join(scenario.brokerSettings()) + ".");
      }
      if (own.length() > 0) {
        changes.put("In " + scenario, own.toString());
      }
    }
    var all = new LinkedHashMap<>(conditions);
    all.put("Settings changed from their defaults", changes);
    return all;
  }
}
