package dev.lockstep.lab.bench;

import dev.lockstep.lab.host.NodeProcess;
import java.util.List;

/** What processes take of the machine. */
final class Usage {
  private Usage() {}

  /** Of one core, for all of them together, while the task runs. */
  static double cpuPercent(List<NodeProcess> processes, Runnable task) {
    long before = cpuNanos(processes);
    long start = System.nanoTime();
    task.run();
    return 100.0 * (cpuNanos(processes) - before) / (System.nanoTime() - start);
  }

  static double meanResidentMebibytes(List<NodeProcess> nodes) {
    return nodes.stream().mapToLong(NodeProcess::residentBytes).average().orElseThrow() / (1 << 20);
  }

  private static long cpuNanos(List<NodeProcess> processes) {
    return processes.stream().mapToLong(process -> process.cpuTime().toNanos()).sum();
  }
}
