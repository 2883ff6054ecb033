package dev.lockstep.cli.admin;

import com.google.common.base.Ascii;
import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.options.CommandGroup;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.AccessAdmin.Caller;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.admin.AccessAdmin.Rotation;
import dev.lockstep.client.admin.AccessAdmin.Token;
import dev.lockstep.client.admin.Admin;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The subcommands of {@code lockstep token}. */
@Command(
    name = "token",
    description = "Create, rotate and revoke the tokens that callers authenticate with.",
    subcommands = {
      TokenCommand.Create.class,
      TokenCommand.ListAll.class,
      TokenCommand.Rotate.class,
      TokenCommand.Revoke.class
    },
    footer = {"  lockstep token create checkout", "  lockstep token list"})
public final class TokenCommand extends CommandGroup {
  @Command(
      name = "create",
      description = "Print a new token for a caller. It is never shown again.",
      footer = {"  (umask 077; lockstep token create checkout --expires-in 90d) > checkout.token"})
  static final class Create extends AdminCommand {
    @Parameters(paramLabel = "CALLER", description = "The caller's name, which may be new.")
    private String caller = "";

    @Option(
        names = "--expires-in",
        paramLabel = "DURATION",
        description = "Its lifetime, such as 12h or 90d. Default: it does not expire.")
    private @Nullable Duration lifetime;

    @Override
    Report execute(Admin admin) {
      NewToken token =
          lifetime == null
              ? admin.access().createToken(caller)
              : admin.access().createToken(caller, checked(lifetime));
      NoRightsNote.print(terminal(), admin.access(), caller);
      return new Report(jsonOf(caller, token), token.secret());
    }
  }

  @Command(
      name = "rotate",
      description = "Print a new token in place of one, which works until a grace period ends.",
      footer = {"  (umask 077; lockstep token rotate 3f9c1a0b7d2e4c58 --grace 10m) > next.token"})
  static final class Rotate extends AdminCommand {
    @Parameters(paramLabel = "ID", description = "The old token's, as `token list` shows it.")
    private String id = "";

    @Option(
        names = "--grace",
        paramLabel = "DURATION",
        description = "For how long the old token still works, at most. Default: 1h.")
    private Duration grace = Duration.ofHours(1);

    @Option(
        names = "--expires-in",
        paramLabel = "DURATION",
        description = "The new token's lifetime. Default: the one that the old token was given.")
    private @Nullable Duration lifetime;

    @Override
    Report execute(Admin admin) {
      id = normalized(id);
      Rotation rotation =
          lifetime == null
              ? admin.access().rotateToken(id, grace)
              : admin.access().rotateToken(id, grace, checked(lifetime));
      return new Report(
          jsonOf(rotation.caller(), rotation.token())
              .with("replaces", id)
              .with("graceEnds", rotation.graceEnds().toString()),
          rotation.token().secret());
    }
  }

  /** Anything else stays as typed, so that a secret given by mistake is still recognized as one. */
  private static String normalized(String id) {
    return id.matches("\\p{XDigit}{16}") ? Ascii.toLowerCase(id) : id;
  }

  private static Duration checked(Duration lifetime) {
    UsageException.check(lifetime.toSeconds() >= 1, "--expires-in must be at least 1s.");
    return lifetime;
  }

  private static JsonObject jsonOf(String caller, NewToken token) {
    return new JsonObject()
        .with("caller", caller)
        .with("id", token.id())
        .with("token", token.secret())
        .with("expires", token.expires().map(Instant::toString));
  }

  @Command(
      name = "list",
      description = "Show every token's id, caller and expiry.",
      footer = {"  lockstep token list --json"})
  static final class ListAll extends AdminCommand {
    @Override
    Report execute(Admin admin) {
      var table = new Table("ID", "CALLER", "CREATED", "EXPIRES");
      var tokens = new ArrayList<JsonObject>();
      for (Caller caller : admin.access().list()) {
        for (Token token : caller.tokens()) {
          table.addRow(
              token.id(),
              caller.name(),
              token.created().truncatedTo(ChronoUnit.SECONDS),
              token.expires().map(TokenCommand::show).orElse("never"));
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
      id = normalized(id);
      String caller = admin.access().revokeToken(id).name();
      return new Report(
          new JsonObject().with("caller", caller).with("id", id).with("revoked", true),
          "Revoked the token %s of %s.".formatted(id, caller));
    }
  }

  private static String show(Instant expiry) {
    return expiry.truncatedTo(ChronoUnit.SECONDS)
        + (expiry.isAfter(Instant.now()) ? "" : " (expired)");
  }
}
