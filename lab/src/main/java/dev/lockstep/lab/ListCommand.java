package dev.lockstep.lab;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.lab.bench.Workload;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.compare.Scenario;
import dev.lockstep.lab.explore.invariant.Invariant;
import dev.lockstep.lab.explore.operation.Operation;
import dev.lockstep.lab.rig.Setup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "list",
    description = "Lists the scenarios, systems, operations, invariants, checkers and workloads.")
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
    table.append("\nOperations of `lab explore`:\n");
    for (Operation operation : Operation.values()) {
      add("operations", operation, operation.description(), "");
    }
    table.append("\nIts invariants, which fail if:\n");
    for (Invariant invariant : Invariant.values()) {
      add("invariants", invariant, invariant.description(), "");
    }
    table.append("\nCheckers of `lab chaos` and `lab explore`:\n");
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
        "  %-24s %s%s\n".formatted(name, description, unit.isEmpty() ? "" : " (" + unit + ")"));
  }
}
