package dev.lockstep.cli.admin;

import dev.lockstep.cli.options.CommandGroup;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.AccessAdmin.Caller;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.admin.AccessAdmin.Token;
import dev.lockstep.client.admin.Admin;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** The subcommands of {@code lockstep token}. */
@Command(
    name = "token",
    description = "Create and revoke the tokens that callers authenticate with.",
    subcommands = {
      TokenCommand.Create.class,
      TokenCommand.ListAll.class,
      TokenCommand.Revoke.class
    },
    footer = {"  lockstep token create checkout", "  lockstep token list"})
public final class TokenCommand extends CommandGroup {
  @Command(
      name = "create",
      description = "Print a new token for a caller. It is never shown again.",
      footer = {"  (umask 077; lockstep token create checkout) > checkout.token"})
  static final class Create extends AdminCommand {
    @Parameters(paramLabel = "CALLER", description = "The caller's name, which may be new.")
    private String caller = "";

    @Override
    Report execute(Admin admin) {
      NewToken token = admin.access().createToken(caller);
      return new Report(
          new JsonObject()
              .with("caller", caller)
              .with("id", token.id())
              .with("token", token.secret()),
          token.secret());
    }
  }

  @Command(
      name = "list",
      description = "Show the id and the caller of every token.",
      footer = {"  lockstep token list --json"})
  static final class ListAll extends AdminCommand {
    @Override
    Report execute(Admin admin) {
      var table = new Table("ID", "CALLER", "CREATED");
      var tokens = new ArrayList<JsonObject>();
      for (Caller caller : admin.access().list()) {
        for (Token token : caller.tokens()) {
          table.addRow(token.id(), caller.name(), token.created().truncatedTo(ChronoUnit.SECONDS));
          tokens.add(CallerReports.json(token).with("caller", caller.name()));
        }
      }
      return new Report(
          new JsonObject().with("tokens", tokens),
          tokens.isEmpty() ? "There are no tokens." : table.toString());
    }
  }

  @Command(
      name = "revoke",
      description = "Make a token useless, and end the streams opened with it.",
      footer = {"  lockstep token revoke 3f9c1a0b7d2e4c58"})
  static final class Revoke extends AdminCommand {
    @Parameters(paramLabel = "ID", description = "As `token list` shows it.")
    private String id = "";

    @Override
    Report execute(Admin admin) {
      String caller = admin.access().revokeToken(id).name();
      return new Report(
          new JsonObject().with("caller", caller).with("id", id).with("revoked", true),
          "Revoked the token %s of %s.".formatted(id, caller));
    }
  }
}
