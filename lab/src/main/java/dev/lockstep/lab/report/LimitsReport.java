package dev.lockstep.lab.report;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.limits.LimitRun;
import java.util.List;
import java.util.Map;

/** Which of the documented limits hold. */
public record LimitsReport(List<LimitRun.Result> results) implements Report {

  public boolean passed() {
    return results.stream().allMatch(LimitRun.Result::holds);
  }

  @Override
  public String template() {
    return "limits.html";
  }

  @Override
  public void describe(ObjectNode json) {
    json.put("passed", passed()).putPOJO("limits", results);
  }

  @Override
  public String toTable() {
    var table = new StringBuilder();
    for (LimitRun.Result result : results) {
      table.append(
          "%-20s %-54s %6.1f s  %s%n"
              .formatted(
                  result.name(),
                  result.value(),
                  result.seconds(),
                  result.holds() ? "holds" : "FAILED"));
      if (!result.holds()) {
        table.append("    ").append(result.failure()).append('\n');
      }
    }
    return table.toString();
  }

  @Override
  public Map<String, Map<String, ?>> facts() {
    return Map.of(
        "Setup",
        Map.of(
            "Nodes",
            "Default settings, with "
                + Cluster.HEAP
                + " "
                + String.join(" ", Cluster.QUICK_START)));
  }
}
