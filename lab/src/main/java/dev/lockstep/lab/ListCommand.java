package dev.lockstep.lab;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.lab.bench.Workload;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.compare.Scenario;
import dev.lockstep.lab.rig.Setup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "list", description = "Lists the scenarios, systems, checkers and workloads.")
final class ListCommand implements Runnable {
  @Option(names = "--json", description = "Print one JSON document.")
  boolean json;

  private final ObjectNode document = JsonNodeFactory.instance.objectNode();
  private final StringBuilder table = new StringBuilder();

  @Override
  public void run() {
    table.append("Scenarios of `lab compare`:\n");
    for (Scenario scenario : Scenario.values()) {
      add("scenarios", scenario, scenario.question(), "");
    }
    table.append("\nIts systems, by when they acknowledge a record:\n");
    for (Setup setup : Setup.values()) {
      add("systems", setup, setup.rule(), "");
    }
    table.append("\nCheckers of `lab chaos`:\n");
    for (Checker checker : Checker.values()) {
      add("checkers", checker, checker.description(), "");
    }
    table.append("\nWorkloads of `lab bench`:\n");
    for (Workload workload : Workload.values()) {
      add("workloads", workload, workload.description(), workload.unit());
    }
    System.out.print(json ? document.toPrettyString() + "\n" : table);
  }

  private void add(String list, Enum<?> name, String description, String unit) {
    ObjectNode entry = document.withArray(list).addObject().put("name", name.toString());
    if (!unit.isEmpty()) {
      entry.put("unit", unit);
    }
    entry.put("description", description);
    table.append(
        "  %-22s %s%s\n".formatted(name, description, unit.isEmpty() ? "" : " (" + unit + ")"));
  }
}
