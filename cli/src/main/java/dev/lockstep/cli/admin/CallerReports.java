package dev.lockstep.cli.admin;

import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.AccessAdmin.Caller;
import dev.lockstep.client.admin.AccessAdmin.Token;
import dev.lockstep.client.admin.AccessAdmin.Traffic;
import dev.lockstep.client.admin.AccessRule;
import java.time.Instant;
import java.util.List;

/** Callers, for scripts and for people. */
final class CallerReports {
  private CallerReports() {}

  static JsonObject json(Caller caller) {
    return new JsonObject()
        .with("name", caller.name())
        .with("rules", caller.rules().stream().map(CallerReports::json).toList())
        .with("tokens", caller.tokens().stream().map(CallerReports::json).toList())
        .with(
            "quotas",
            new JsonObject()
                .with("produce", caller.quotas().get(Traffic.PRODUCE))
                .with("fetch", caller.quotas().get(Traffic.FETCH)));
  }

  static JsonObject json(Token token) {
    return new JsonObject()
        .with("id", token.id())
        .with("created", token.created().toString())
        .with("expires", token.expires().map(Instant::toString));
  }

  private static JsonObject json(AccessRule rule) {
    return new JsonObject()
        .with("right", rule.right())
        .with("kind", rule.kind())
        .with("name", rule.name())
        .with("prefix", rule.prefix());
  }

  /** A row for each rule, and one for a caller that has none. */
  static String table(List<Caller> callers) {
    var table = new Table("CALLER", "TOKENS", "RIGHT", "ON", "NAME");
    for (Caller caller : callers) {
      if (caller.rules().isEmpty()) {
        table.addRow(caller.name(), caller.tokens().size(), null, null, null);
      }
      for (AccessRule rule : caller.rules()) {
        table.addRow(
            caller.name(),
            caller.tokens().size(),
            rule.right(),
            rule.kind(),
            rule.name() + (rule.prefix() ? "*" : ""));
      }
    }
    return table.toString();
  }

  static String quotaTable(List<Caller> callers) {
    var table = new Table("CALLER", "PRODUCE", "FETCH");
    for (Caller caller : callers) {
      table.addRow(
          caller.name(), showQuota(caller, Traffic.PRODUCE), showQuota(caller, Traffic.FETCH));
    }
    return table.toString();
  }

  private static String showQuota(Caller caller, Traffic traffic) {
    Long rate = caller.quotas().get(traffic);
    return rate == null ? "default" : rate == 0 ? "unlimited" : Units.showBytes(rate) + "/s";
  }
}
