package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.options.CommandGroup;
import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.admin.Admin;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The subcommands of {@code lockstep group}. */
@Command(
    name = "group",
    description = "Manage consumer groups.",
    subcommands = {
      ConsumerGroupCommand.ListAll.class,
      ConsumerGroupCommand.Describe.class,
      GroupResetCommand.class,
      ConsumerGroupCommand.Delete.class
    },
    footer = {
      "  lockstep group list",
      "  lockstep group describe billing",
      GroupResetCommand.EXAMPLE
    })
public final class ConsumerGroupCommand extends CommandGroup {
  @Command(
      name = "list",
      description = "Show every group and its lag.",
      footer = {"  lockstep group list --json"})
  static final class ListAll extends AdminCommand {
    @Override
    Report execute(Admin admin) {
      return GroupReports.list(admin.groups().list());
    }
  }

  @Command(
      name = "describe",
      description = {
        "Show each partition's owner, committed offset and lag.",
        "TIME-LAG is how long its oldest unconsumed record has waited."
      },
      footer = {"  lockstep group describe billing"})
  static final class Describe extends AdminCommand {
    @Parameters(paramLabel = "NAME", description = "The group's name.")
    private String name = "";

    @Override
    Report execute(Admin admin) {
      return GroupReports.describe(admin.groups().describe(name));
    }
  }

  @Command(
      name = "delete",
      description = "Delete a group that has no members, with its offsets.",
      footer = {"  lockstep group delete billing --yes"})
  static final class Delete extends AdminCommand {
    @Parameters(paramLabel = "NAME", description = "The group's name.")
    private String name = "";

    @Mixin private Confirmation confirmation = new Confirmation();

    @Override
    Report execute(Admin admin) {
      int partitions = admin.groups().describe(name).partitions().size();
      confirmation.require("group %s and its offsets in %s partitions".formatted(name, partitions));
      admin.groups().delete(name);
      return new Report(
          new JsonObject().with("name", name).with("deleted", true),
          "Deleted group " + ControlCharacters.escape(name) + ".");
    }
  }
}
