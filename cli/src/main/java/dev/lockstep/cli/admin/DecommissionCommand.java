package dev.lockstep.cli.admin;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Progress;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.ClusterStatus;
import java.time.Duration;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "decommission",
    description = {
      "Reassign a node's replicas to others, and then remove it permanently. It stops by itself.",
      "The cluster continues if the command is interrupted."
    },
    footer = {"  lockstep cluster decommission n4", "  lockstep cluster decommission n4 --cancel"})
final class DecommissionCommand extends AdminCommand {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(250);

  @Parameters(paramLabel = "NODE", description = "It may be up or down.")
  private String node = "";

  @Option(names = "--no-wait", description = "Return once it has begun.")
  private boolean detach;

  @Option(names = "--cancel", description = "Keep a node that is still being drained.")
  private boolean cancel;

  @Override
  Report execute(Admin admin) {
    var json = new JsonObject().with("node", node).with("removed", !cancel && !detach);
    if (cancel) {
      admin.cancelDecommission(node);
      return new Report(json, "Node " + node + " stays.");
    }
    admin.decommission(node);
    if (detach) {
      return new Report(json, "Draining " + node + ". Follow it with: lockstep cluster status");
    }
    awaitRemoval(admin);
    return new Report(json, "Node " + node + " is removed.");
  }

  /** Copying takes as long as it takes, so the timeout bounds only a time without progress. */
  private void awaitRemoval(Admin admin) {
    ClusterStatus cluster = admin.describeCluster();
    int left = replicasIn(cluster).orElse(0);
    long movedAtNanos = System.nanoTime();
    try (Progress progress = Progress.ofItems(terminal(), "Draining " + node, left)) {
      while (replicasIn(cluster).isPresent()) {
        Uninterruptibles.sleepUninterruptibly(POLL_INTERVAL);
        long copiedBefore = copiedBytes(cluster);
        cluster = admin.describeCluster();
        int now = replicasIn(cluster).orElse(0);
        // Under a low throttle, the bytes arrive less often than the timeout.
        if (now != left
            || copiedBytes(cluster) != copiedBefore
            || cluster.moves().stream().anyMatch(move -> move.bytesPerSecond() > 0)) {
          movedAtNanos = System.nanoTime();
        }
        progress.advance(left - now);
        left = now;
        if (Duration.ofNanos(System.nanoTime() - movedAtNanos).compareTo(timeout()) > 0) {
          throw new CommandFailure(
              ("Node %s still has %s replicas, and nothing is moving. Each needs a leader, and another"
                      + " node that is up and has room. The drain goes on when it can: see lockstep cluster status.")
                  .formatted(node, left));
        }
      }
    }
  }

  private static long copiedBytes(ClusterStatus cluster) {
    return cluster.moves().stream().mapToLong(ClusterStatus.Move::copiedBytes).sum();
  }

  private Optional<Integer> replicasIn(ClusterStatus cluster) {
    return cluster.nodes().stream()
        .filter(listed -> listed.name().equals(node))
        .map(ClusterStatus.Node::replicas)
        .reduce(Integer::sum);
  }
}
