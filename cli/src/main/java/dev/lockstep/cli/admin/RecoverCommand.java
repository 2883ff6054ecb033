package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.RecoveryPlan;
import java.util.StringJoiner;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "recover",
    description = {
      "Restart partitions, and the metadata, whose majority is lost for good.",
      "This can lose acknowledged records. First start every node that still has its data."
    },
    footer = {"%nExamples:", "  lockstep cluster recover --dry-run", "  lockstep cluster recover"})
final class RecoverCommand extends AdminCommand {
  @Option(names = "--dry-run", description = "Only show what may be lost.")
  private boolean dryRun;

  @Mixin private Confirmation confirmation = new Confirmation();

  @Override
  Report execute(Admin admin) {
    RecoveryPlan plan = admin.planRecovery();
    boolean goes = !dryRun && !plan.isEmpty();
    if (goes) {
      text(plan).lines().forEach(Terminal::note);
      confirmation.requireGoAhead();
      admin.recover(plan);
    }
    return new Report(
        new JsonObject()
            .with("recovered", goes)
            .with("lostNodes", plan.lostNodes())
            .with("metadata", plan.metadata())
            .with("partitions", plan.partitions().stream().map(RecoverCommand::json).toList()),
        goes
            ? "Recovered. A lost node is refilled once it runs with an empty data directory. One that already does needs nothing more."
            : text(plan));
  }

  private static String text(RecoveryPlan plan) {
    var text = new StringJoiner("\n\n");
    if (!plan.partitions().isEmpty()) {
      var table = new Table("TOPIC", "PARTITION", "SURVIVOR", "MAY-BE-LOST");
      for (RecoveryPlan.Partition one : plan.partitions()) {
        table.addRow(
            one.partition().topic(),
            one.partition().partition(),
            one.survivor().orElse(""),
            one.survivor().isPresent() ? "offsets from " + one.endOffset() : "all: no copy is up");
      }
      text.add(table.toString());
    }
    if (plan.metadata()) {
      text.add("The metadata has lost its majority. The latest changes to topics may be undone.");
    }
    return text.add(
            plan.isEmpty()
                ? "There is nothing to recover."
                : "The data that these nodes had is given up for good: %s. A node that already runs on a new disk stays. Readers must begin again."
                    .formatted(String.join(", ", plan.lostNodes())))
        .toString();
  }

  private static JsonObject json(RecoveryPlan.Partition one) {
    return new JsonObject()
        .with("topic", one.partition().topic())
        .with("partition", one.partition().partition())
        .with("survivor", one.survivor().orElse(null))
        .with("endOffset", one.endOffset());
  }
}
