package dev.lockstep.lab;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.lab.bench.Workload;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "list", description = "Lists the benchmark's workloads.")
final class ListCommand implements Runnable {
  @Option(names = "--json", description = "Print one JSON document.")
  boolean json;

  @Override
  public void run() {
    ObjectNode document = JsonNodeFactory.instance.objectNode();
    var table = new StringBuilder();
    for (Workload workload : Workload.values()) {
      document
          .withArray("workloads")
          .addObject()
          .put("name", workload.toString())
          .put("unit", workload.unit())
          .put("description", workload.description());
      table.append("%-22s %-12s %s%n".formatted(workload, workload.unit(), workload.description()));
    }
    System.out.print(json ? document.toPrettyString() + "\n" : table);
  }
}
