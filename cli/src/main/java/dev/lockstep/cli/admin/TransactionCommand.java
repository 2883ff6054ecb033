package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.options.CommandGroup;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.transactions.TransactionOverview;
import dev.lockstep.client.transactions.TransactionOverview.State;
import dev.lockstep.client.transactions.TransactionStatus;
import dev.lockstep.wire.UserText;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** The subcommands of {@code lockstep transaction}. */
@Command(
    name = "transaction",
    description = "See open transactions, and abort one that blocks readers.",
    subcommands = {
      TransactionCommand.ListAll.class,
      TransactionCommand.Describe.class,
      TransactionCommand.Abort.class
    },
    footer = {
      "  lockstep transaction list",
      "  lockstep transaction describe nightly-load",
      "  lockstep transaction abort nightly-load"
    })
public final class TransactionCommand extends CommandGroup {
  @Command(
      name = "list",
      description = "Show the transactions that are open or ending.",
      footer = {"  lockstep transaction list --json"})
  static final class ListAll extends AdminCommand {
    @Override
    Report execute(Admin admin) {
      return list(admin.transactions().list());
    }
  }

  @Command(
      name = "describe",
      description = "Show where a transaction stops readers, and which groups wait for it.",
      footer = {"  lockstep transaction describe nightly-load"})
  static final class Describe extends AdminCommand {
    @Parameters(paramLabel = "ID", description = "The transactional id.")
    private String id = "";

    @Override
    Report execute(Admin admin) {
      return describe(admin, id);
    }
  }

  @Command(
      name = "abort",
      description = {
        "Abort the open transaction of an id, to unblock its readers.",
        "Its records and offsets never count, and its producer's commit fails."
      },
      footer = {"  lockstep transaction abort nightly-load"})
  static final class Abort extends AdminCommand {
    @Parameters(paramLabel = "ID", description = "The transactional id.")
    private String id = "";

    @Override
    Report execute(Admin admin) {
      TransactionOverview transaction = find(admin, id).overview();
      if (transaction.state() == State.IDLE) {
        return new Report(
            json(transaction).with("aborted", false),
            UserText.quote(id) + " has no open transaction.");
      }
      admin.transactions().abort(transaction);
      return new Report(
          json(transaction).with("aborted", true),
          "Aborted the open transaction of %s.".formatted(UserText.quote(id)));
    }
  }

  static Report list(List<TransactionOverview> all) {
    return new Report(
        new JsonObject().with("transactions", all.stream().map(TransactionCommand::json).toList()),
        all.isEmpty() ? "No transaction is open." : table(all).toString());
  }

  static Report describe(Admin admin, String id) {
    TransactionStatus status = find(admin, id);
    var table = new Table("TOPIC", "PARTITION", "FIRST-OFFSET");
    var partitions = new ArrayList<JsonObject>();
    for (TransactionStatus.Partition each : status.partitions()) {

      table.addRow(each.partition().topic(), each.partition().partition(), each.firstOffset());
      partitions.add(JsonObject.of(each.partition()).with("firstOffset", each.firstOffset()));
    }
    return new Report(
        json(status.overview())
            .with("partitions", partitions)
            .with("blockedGroups", status.blockedGroups())
            .with("blockedGroupsIncomplete", status.blockedGroupsIncomplete()),
        table(List.of(status.overview()))
            + (partitions.isEmpty() ? "" : "\n\n" + table + "\n\n" + blockedGroups(status)));
  }

  private static String blockedGroups(TransactionStatus status) {
    var table = new Table("WAITING-GROUP");
    status.blockedGroups().forEach(group -> table.addRow(group));
    if (status.blockedGroupsIncomplete()) {
      return table + "\nOther groups may be waiting too.";
    }
    return status.blockedGroups().isEmpty() ? "No group has reached it yet." : table.toString();
  }

  private static TransactionStatus find(Admin admin, String id) {
    return admin
        .transactions()
        .describe(id)
        .orElseThrow(
            () ->
                new CommandFailure(
                    "There is no transactional id %s. `lockstep transaction list` shows those in use."
                        .formatted(UserText.quote(id))));
  }

  private static Table table(List<TransactionOverview> transactions) {
    var table = new Table("ID", "STATE", "AGE", "TIMEOUT", "PARTITIONS", "SINCE");
    for (TransactionOverview each : transactions) {
      table.addRow(
          each.transactionalId(),
          each.state(),
          each.age().toSeconds() + "s",
          each.timeout().toSeconds() + "s",
          each.partitions(),
          since(each).truncatedTo(ChronoUnit.SECONDS));
    }
    return table;
  }

  /** By this machine's clock, which is the one that its user compares with. */
  private static Instant since(TransactionOverview transaction) {
    return Instant.now().minus(transaction.age());
  }

  private static JsonObject json(TransactionOverview transaction) {
    return new JsonObject()
        .with("id", transaction.transactionalId())
        .with("producerId", transaction.producerId())
        .with("epoch", transaction.epoch())
        .with("state", transaction.state())
        .with("ageMs", transaction.age().toMillis())
        .with("sinceMs", since(transaction).toEpochMilli())
        .with("timeoutMs", transaction.timeout().toMillis())
        .with("partitionCount", transaction.partitions());
  }
}
