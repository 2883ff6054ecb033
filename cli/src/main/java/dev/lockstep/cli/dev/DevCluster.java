package dev.lockstep.cli.dev;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.Progress;
import dev.lockstep.cli.terminal.Terminal;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The child processes of {@code dev}. */
final class DevCluster {
  private static final Duration READY_TIMEOUT = Duration.ofMinutes(2);
  private static final Duration PROBE_INTERVAL = Duration.ofMillis(100);
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(30);

  private final Map<DevNode, Process> children = new LinkedHashMap<>();
  private final Terminal terminal;
  private volatile boolean stopping;

  DevCluster(Terminal terminal) {
    this.terminal = terminal;
  }

  synchronized void start(List<DevNode> nodes) {
    if (!stopping) {
      nodes.forEach(node -> children.put(node, node.start()));
    }
  }

  synchronized Map<DevNode, Process> children() {
    return new LinkedHashMap<>(children);
  }

  /** Returns false if the cluster was stopped first. */
  boolean awaitReady() {
    long deadline = System.nanoTime() + READY_TIMEOUT.toNanos();
    try (var progress = Progress.ofItems(terminal, "Starting nodes", children().size())) {
      for (DevNode node : children().keySet()) {
        while (!stopping && !node.isReady()) {
          children().forEach(this::requireAlive);
          if (System.nanoTime() - deadline > 0) {
            throw new CommandFailure(
                "Node %s was not ready after %d s. See %s."
                    .formatted(node.name(), READY_TIMEOUT.toSeconds(), node.log()));
          }
          Uninterruptibles.sleepUninterruptibly(PROBE_INTERVAL);
        }
        progress.advance(1);
      }
    }
    return !stopping;
  }

  private void requireAlive(DevNode node, Process process) {
    if (!process.isAlive() && !stopping) {
      throw new CommandFailure(
          "Node %s did not start. Its log, %s, ends: %s"
              .formatted(node.name(), node.log(), node.lastLogLine()));
    }
  }

  /** Killing a node is what people try first, so one that exits is reported and left down. */
  void reportExitsUntilAllAreGone() {
    CompletableFuture.allOf(
            children().entrySet().stream()
                .map(child -> child.getValue().onExit().thenAccept(p -> report(child.getKey(), p)))
                .toArray(CompletableFuture<?>[]::new))
        .join();
    if (!stopping) {
      throw new CommandFailure("Every node has exited. Run lockstep dev again: the data is kept.");
    }
  }

  private synchronized void report(DevNode node, Process process) {
    if (!stopping) {
      terminal.note(
          "Node %s (pid %d) exited with code %d. Its log is %s. To start it again:"
              .formatted(node.name(), process.pid(), process.exitValue(), node.log()));
      terminal.note("  " + node.shellCommand());
    }
  }

  void stop() {
    stopping = true;
    List<Process> running = children().values().stream().filter(Process::isAlive).toList();
    running.forEach(Process::destroy);
    long deadline = System.nanoTime() + STOP_TIMEOUT.toNanos();
    for (Process process : running) {
      long remainingMillis = Duration.ofNanos(deadline - System.nanoTime()).toMillis();
      process.onExit().completeOnTimeout(process, remainingMillis, TimeUnit.MILLISECONDS).join();
      process.destroyForcibly().onExit().join();
    }
  }
}
