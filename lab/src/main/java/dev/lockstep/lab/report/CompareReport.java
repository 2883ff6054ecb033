package dev.lockstep.lab.report;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.lab.compare.Result;
import dev.lockstep.lab.compare.Scenario;
import dev.lockstep.lab.host.Labels;
import dev.lockstep.lab.rig.Rig;
import dev.lockstep.lab.system.Cluster;
import dev.lockstep.lab.system.KafkaSettings;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;

/**
 * What each system kept in each scenario.
 *
 * @param conditions by heading: the run and the hardware
 */
public record CompareReport(List<Result> results, Map<String, Map<String, String>> conditions)
    implements Report {
  @Override
  public String toHtml() {
    return new ComparePage(this).render();
  }

  @Override
  public String toJson() {
    var mapper = new ObjectMapper();
    ObjectNode root = mapper.createObjectNode();
    ArrayNode scenarios = root.putArray("scenarios");
    byScenario()
        .forEach(
            (scenario, own) -> {
              ArrayNode systems =
                  scenarios.addObject().put("name", scenario.toString()).putArray("results");
              own.forEach(result -> describe(result, systems.addObject()));
            });
    root.set("conditions", mapper.valueToTree(conditionsAndSettings()));
    return root.toPrettyString();
  }

  private static void describe(Result result, ObjectNode json) {
    json.put("system", result.trial().setup().toString()).put("status", Labels.of(result.status()));
    result
        .evidence()
        .ifPresentOrElse(
            found ->
                found
                    .timeline()
                    .findings()
                    .forEach(
                        json.put("acknowledged", found.acknowledged())
                                .put("lost", found.lost())
                                .put("duplicated", found.duplicated())
                                .put("resurrected", found.resurrected())
                                .put("abortedServed", found.abortedServed())
                                .put("divergent", found.divergent())
                                .put("longestStallMs", found.longestStallMs())
                                .putArray("findings")
                            ::add),
            () -> json.put("reason", result.reason()));
  }

  @Override
  public String toTable() {
    var table = new StringBuilder();
    byScenario()
        .forEach(
            (scenario, own) -> {
              table.append(scenario).append('\n');
              for (Result result : own) {
                String row =
                    "  %-18s %-20s  %s"
                        .formatted(result.trial().setup(), result.headline(), result.details());
                table.append(row.stripTrailing()).append('\n');
              }
            });
    return table.toString();
  }

  Map<Scenario, List<Result>> byScenario() {
    return results.stream().collect(groupingBy(r -> r.trial().scenario(), TreeMap::new, toList()));
  }

  Map<String, Map<String, String>> conditionsAndSettings() {
    var changes = new LinkedHashMap<String, String>();
    changes.put("Every JVM", String.join(" ", Rig.JVM) + " " + Cluster.HEAP);
    results.stream()
        .map(result -> result.trial().setup())
        .sorted()
        .forEach(setup -> changes.put(setup.toString(), setup.changes()));
    for (Scenario scenario : byScenario().keySet()) {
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
