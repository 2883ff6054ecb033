package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.options.CommandGroup;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.admin.AccessAdmin.Caller;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.wire.UserText;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The subcommands of {@code lockstep access}. */
@Command(
    name = "access",
    description = "Manage access rules (ACLs), which need TLS, and quotas.",
    subcommands = {
      AccessCommand.Grant.class,
      AccessCommand.Revoke.class,
      AccessCommand.ListAll.class,
      AccessQuotaCommand.class,
      AccessCommand.Remove.class
    },
    footer = {"  lockstep access grant checkout write --topic orders", "  lockstep access list"})
public final class AccessCommand extends CommandGroup {
  @Command(
      name = "grant",
      description = "Grant a caller (principal) a right, and show all its rules.",
      footer = {
        "  lockstep access grant billing read --topic orders. --prefix",
        "  lockstep access grant billing write --group billing",
        "  lockstep access grant operator admin --cluster"
      })
  static final class Grant extends AdminCommand {
    @Mixin private RuleOptions rule = new RuleOptions();

    @Override
    Report execute(Admin admin) {
      return reportOn(admin.access().grant(rule.caller, rule.toRule()));
    }
  }

  @Command(
      name = "revoke",
      description = "Revoke a rule, given as it was granted, and show what is left.",
      footer = {"  lockstep access revoke billing read --topic orders. --prefix"})
  static final class Revoke extends AdminCommand {
    @Mixin private RuleOptions rule = new RuleOptions();

    @Override
    Report execute(Admin admin) {
      return reportOn(admin.access().revoke(rule.caller, rule.toRule()));
    }
  }

  @Command(
      name = "list",
      description = "Show every caller and its rules.",
      footer = {"  lockstep access list --json"})
  static final class ListAll extends AdminCommand {
    @Override
    Report execute(Admin admin) {
      List<Caller> callers = admin.access().list();
      return new Report(
          new JsonObject().with("callers", callers.stream().map(CallerReports::json).toList()),
          callers.isEmpty() ? "There are no callers." : CallerReports.table(callers));
    }
  }

  @Command(
      name = "remove",
      description = "Delete a caller, with all its rules, tokens and quotas.",
      footer = {"  lockstep access remove billing --yes"})
  static final class Remove extends AdminCommand {
    @Parameters(paramLabel = "CALLER", description = "The caller's name.")
    private String caller = "";

    @Mixin private Confirmation confirmation = new Confirmation();

    @Override
    Report execute(Admin admin) {
      confirmation.require("the rules and tokens of " + UserText.quote(caller));
      admin.access().remove(caller);
      return new Report(
          new JsonObject().with("name", caller).with("removed", true),
          "Removed caller " + caller + ".");
    }
  }

  private static AdminCommand.Report reportOn(Caller caller) {
    return new AdminCommand.Report(
        CallerReports.json(caller), CallerReports.table(List.of(caller)));
  }
}
