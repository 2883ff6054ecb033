package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.RecoveryPlan;
import dev.lockstep.wire.Coordination;
import java.util.StringJoiner;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "recover",
    description = {
      "Restart partitions, and the metadata, whose quorum is permanently lost (unclean recovery).",
      "This can lose acknowledged records. First start every node that still has its data."
    },
    footer = {"  lockstep cluster recover --dry-run", "  lockstep cluster recover"})
final class RecoverCommand extends AdminCommand {
  @Option(names = "--dry-run", description = "Only show what may be lost.")
  private boolean dryRun;

  @Mixin private Confirmation confirmation = new Confirmation();

  @Override
  Report execute(Admin admin) {
    RecoveryPlan plan = admin.planRecovery();
    boolean recovers = !dryRun && !plan.isEmpty();
    if (recovers) {
      text(plan).lines().forEach(terminal()::note);
      confirmation.requireGoAhead();
      admin.recover(plan);
    }
    return new Report(
        new JsonObject()
            .with("recovered", recovers)
            .with("lostNodes", plan.lostNodes())
            .with("metadata", plan.metadata())
            .with("partitions", plan.partitions().stream().map(RecoverCommand::json).toList()),
        recovers ? outcome(plan) : text(plan));
  }

  private static String outcome(RecoveryPlan plan) {
    var text = new StringJoiner(" ").add("Recovered.");
    if (!plan.lostNodes().isEmpty()) {
      text.add(
          "A lost node is refilled once it runs with an empty data directory. One that already does needs nothing more.");
    }
    if (plan.partitions().stream().anyMatch(one -> one.survivor().isEmpty())) {
      text.add(
          "If a partition without a copy stays down, delete its topic or restore it from a backup.");
    }
    return text.toString();
  }

  private static String mayBeLost(RecoveryPlan.Partition one) {
    if (one.survivor().isEmpty()) {
      return "all: no copy is up";
    }
    return one.partition().topic().equals(Coordination.TOPIC)
        ? "the latest commits of groups and transactions"
        : "offsets from " + one.endOffset();
  }

  private static String text(RecoveryPlan plan) {
    var text = new StringJoiner("\n\n");
    if (!plan.partitions().isEmpty()) {
      var table = new Table("TOPIC", "PARTITION", "SURVIVOR", "MAY-BE-LOST");
      for (RecoveryPlan.Partition one : plan.partitions()) {
        table.addRow(
            one.partition().topic(), one.partition().partition(), one.survivor(), mayBeLost(one));
      }
      text.add(table.toString());
    }
    if (plan.metadata()) {
      text.add("The metadata has lost its majority. The latest changes to topics may be undone.");
    }
    if (plan.isEmpty()) {
      text.add("There is nothing to recover.");
    } else if (plan.lostNodes().isEmpty()) {
      text.add("No node is removed, and each keeps its data. Readers must begin again.");
    } else {
      text.add(
          "The data that these nodes had is given up for good: %s. A node that already runs on a new disk stays. Readers must begin again."
              .formatted(String.join(", ", plan.lostNodes())));
    }
    return text.toString();
  }

  private static JsonObject json(RecoveryPlan.Partition one) {
    return JsonObject.of(one.partition())
        .with("survivor", one.survivor())
        .with("endOffset", one.endOffset());
  }
}
