package dev.lockstep.lab.report;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import dev.lockstep.lab.history.Write;
import dev.lockstep.lab.upgrade.RollingUpgrade;
import java.util.List;
import java.util.Map;

/** The steps of a rolling upgrade, and what each check made of it. */
public record UpgradeReport(RollingUpgrade.Result result) implements Report {
  private static final int EXAMPLES = 5;

  @Override
  public String toJson() {
    var mapper = new ObjectMapper();
    ObjectNode root = mapper.createObjectNode().put("passed", result.passed());
    counts().forEach(root::put);
    root.set(
        "violations", mapper.valueToTree(Maps.transformValues(result.violations(), List::size)));
    root.set(
        "examples",
        mapper.valueToTree(Maps.transformValues(result.violations(), UpgradeReport::examples)));
    root.set("steps", mapper.valueToTree(result.steps()));
    return root.toPrettyString();
  }

  @Override
  public String toTable() {
    var table = new StringBuilder();
    for (Map<String, ?> rows : List.of(outcomes(), counts())) {
      rows.forEach((name, value) -> table.append("%-22s %s\n".formatted(name, value)));
    }
    return table.append(summary()).append('\n').toString();
  }

  @Override
  public String toHtml() {
    return Html.page(
        "upgrade.html",
        Map.of(
            "summary", Html.tag("p", summary()),
            "timeline", TimelineChart.draw(result.history(), result.steps()),
            "results",
                Html.sections(
                    ImmutableMap.of(
                        "Checks",
                        outcomes(),
                        "Counts",
                        Maps.transformValues(counts(), Object::toString)))));
  }

  private String summary() {
    return result.passed() ? "The upgrade passed." : "The upgrade FAILED.";
  }

  private Map<String, String> outcomes() {
    return Maps.transformValues(
        result.violations(),
        found ->
            found.isEmpty()
                ? "ok"
                : "FAILED (%s): %s".formatted(found.size(), String.join(" ", examples(found))));
  }

  private Map<String, Long> counts() {
    return ImmutableMap.of(
        "writes", (long) result.history().writes().size(),
        "acknowledged", result.history().acknowledged().count(),
        "transactionsCommitted",
            result.history().books().deals().stream()
                .filter(deal -> deal.fate() == Write.Fate.ACKNOWLEDGED)
                .count(),
        "restoredRecords", result.restoredRecords());
  }

  private static List<String> examples(List<String> violations) {
    return violations.stream().limit(EXAMPLES).toList();
  }
}
