package dev.lockstep.cli.admin;

import com.google.common.base.Ascii;
import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.admin.AccessAdmin;
import dev.lockstep.client.admin.AccessAdmin.Caller;
import dev.lockstep.client.admin.AccessAdmin.Traffic;
import dev.lockstep.client.admin.Admin;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "quota",
    description = "Set or show how fast each node lets a caller write and read.",
    footer = {
      "  lockstep access quota checkout --produce 10MiB --fetch unlimited",
      "  lockstep access quota checkout --produce default",
      "  lockstep access quota"
    })
final class AccessQuotaCommand extends AdminCommand {
  @Parameters(
      arity = "0..1",
      paramLabel = "CALLER",
      description = "Default: show every caller that has a quota.")
  private @Nullable String caller;

  @Option(
      names = "--produce",
      paramLabel = "RATE",
      description = "What it may write each second: a size, unlimited, or default.")
  private @Nullable String produce;

  @Option(names = "--fetch", paramLabel = "RATE", description = "What it may read, likewise.")
  private @Nullable String fetch;

  @Override
  Report execute(Admin admin) {
    var rates = new EnumMap<Traffic, OptionalLong>(Traffic.class);
    Optional.ofNullable(produce)
        .ifPresent(rate -> rates.put(Traffic.PRODUCE, parse("--produce", rate)));
    Optional.ofNullable(fetch).ifPresent(rate -> rates.put(Traffic.FETCH, parse("--fetch", rate)));
    UsageException.check(caller != null || rates.isEmpty(), "Name the caller.");
    List<Caller> callers =
        caller == null
            ? admin.access().list().stream().filter(each -> !each.quotas().isEmpty()).toList()
            : List.of(change(admin.access(), caller, rates));
    if (caller != null && callers.get(0).rules().isEmpty()) {
      NoRightsNote.print(terminal(), admin.access(), caller);
    }
    return new Report(
        new JsonObject().with("callers", callers.stream().map(CallerReports::json).toList()),
        callers.isEmpty()
            ? "No caller has a quota of its own."
            : CallerReports.quotaTable(callers));
  }

  private static Caller change(AccessAdmin access, String name, Map<Traffic, OptionalLong> rates) {
    Caller after = null;
    for (Map.Entry<Traffic, OptionalLong> rate : rates.entrySet()) {
      after =
          rate.getValue().isPresent()
              ? access.setQuota(name, rate.getKey(), rate.getValue().getAsLong())
              : access.removeQuota(name, rate.getKey());
    }
    return after != null
        ? after
        : access.list().stream()
            .filter(known -> known.name().equals(name))
            .findAny()
            .orElseGet(() -> new Caller(name, List.of(), List.of()));
  }

  /** Empty for the nodes' default. A bare 0 is refused, since it reads as "nothing". */
  private static OptionalLong parse(String flag, String rate) {
    if (Ascii.equalsIgnoreCase(rate, "default")) {
      return OptionalLong.empty();
    } else if (Ascii.equalsIgnoreCase(rate, "unlimited")) {
      return OptionalLong.of(0);
    }
    long bytes;
    try {
      bytes = Units.bytes(rate.replaceFirst("/s$", ""));
    } catch (IllegalArgumentException e) {
      throw new UsageException(flag + ": " + e.getMessage() + " Or give unlimited or default.");
    }
    UsageException.check(bytes > 0, flag + " must be more than 0, unlimited or default.");
    return OptionalLong.of(bytes);
  }
}
