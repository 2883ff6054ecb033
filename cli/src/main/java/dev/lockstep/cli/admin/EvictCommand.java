package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.Eviction;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "evict",
    description = {
      "Let partitions continue without a node that is down, so that they can compact again.",
      "When it returns, it drops those replicas and is given new ones."
    },
    footer = {"  lockstep cluster evict n3 --dry-run", "  lockstep cluster evict n3"})
final class EvictCommand extends AdminCommand {
  @Parameters(paramLabel = "NODE", description = "It must be down.")
  private String node = "";

  @Option(names = "--dry-run", description = "Only say what it would cost.")
  private boolean dryRun;

  @Mixin private Confirmation confirmation = new Confirmation();

  @Override
  Report execute(Admin admin) {
    Eviction cost = admin.planEviction(node);
    if (!dryRun) {
      lines(cost).forEach(terminal()::note);
      confirmation.requireGoAhead();
      cost = admin.evict(node);
    }
    return new Report(
        new JsonObject()
            .with("node", node)
            .with("evicted", !dryRun)
            .with("replaced", cost.replaced())
            .with("reduced", cost.reduced())
            .with("unchanged", cost.unchanged()),
        dryRun ? String.join("\n", lines(cost)) : "Node " + node + " is evicted.");
  }

  private List<String> lines(Eviction cost) {
    return List.of(
        "Partitions that a spare node takes over: " + cost.replaced(),
        "Partitions that go on with one replica fewer: " + cost.reduced(),
        "Partitions that stay as they are, with too few replicas or no leader: " + cost.unchanged(),
        "A partition of two replicas stops when either fails. When %s returns, it must copy their data again."
            .formatted(node));
  }
}
