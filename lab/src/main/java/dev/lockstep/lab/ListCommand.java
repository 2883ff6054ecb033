package dev.lockstep.lab;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.lab.bench.Workload;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.compare.Scenario;
import dev.lockstep.lab.compare.SystemConfig;
import dev.lockstep.lab.explore.invariant.Invariant;
import dev.lockstep.lab.explore.operation.Operation;
import dev.lockstep.lab.limits.DocumentedLimit;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "list",
    description =
        "Lists the scenarios, systems, operations, invariants, checkers, limits and workloads.")
final class ListCommand implements Runnable {
  @Option(names = "--json", description = "Print one JSON document.")
  boolean json;

  private final ObjectNode document = JsonNodeFactory.instance.objectNode();
  private final StringBuilder table = new StringBuilder();

  @Override
  public void run() {
    add("Scenarios of `lab compare`", "scenarios", Scenario.values(), Scenario::question);
    add(
        "\nIts systems, by when they acknowledge a record",
        "systems",
        SystemConfig.values(),
        SystemConfig::rule);
    add("\nOperations of `lab explore`", "operations", Operation.values(), Operation::description);
    add(
        "\nIts invariants, which fail if",
        "invariants",
        Invariant.values(),
        Invariant::description);
    add(
        "\nCheckers of `lab chaos` and `lab explore`",
        "checkers",
        Checker.values(),
        Checker::description);
    add("\nLimits of `lab limits`", "limits", DocumentedLimit.values(), DocumentedLimit::value);
    add("\nWorkloads of `lab bench`", "workloads", Workload.values(), Workload::description);
    System.out.print(json ? document.toPrettyString() + "\n" : table);
  }

  private <T> void add(String heading, String field, T[] items, Function<T, String> describe) {
    table.append(heading).append(":\n");
    for (T item : items) {
      ObjectNode entry = document.withArray(field).addObject().put("name", item.toString());
      table.append("  %-24s %s".formatted(item, describe.apply(item)));
      if (item instanceof Workload workload) {
        entry.put("unit", workload.unit());
        table.append(" (").append(workload.unit()).append(')');
      }
      entry.put("description", describe.apply(item));
      table.append('\n');
    }
  }
}
