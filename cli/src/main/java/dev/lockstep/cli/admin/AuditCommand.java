package dev.lockstep.cli.admin;

import com.google.common.collect.Iterators;
import dev.lockstep.cli.options.ClientCommand;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.records.StartPosition;
import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.AuditEvent;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.wire.UserText;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

/** {@code lockstep audit}. */
@Command(
    name = "audit",
    description =
        "Show who changed what, and who was refused, from the audit logs of all nodes. With --json, one object for each line.",
    footer = {
      "  lockstep audit",
      "  lockstep audit --since 30d --changes --caller operator",
      "  lockstep audit --since 2027-01-31 --json"
    })
public final class AuditCommand extends ClientCommand implements Callable<Integer> {
  @Option(
      names = "--since",
      paramLabel = "TIME",
      description = "A time, or an age such as 7d. Default: 1d.")
  private String since = "1d";

  @Option(names = "--changes", description = "Leave out refusals, failures and sign-ins.")
  private boolean onlyChanges;

  @Option(names = "--caller", paramLabel = "NAME", description = "Only this caller's events.")
  private @Nullable String caller;

  @Option(names = "--node", paramLabel = "NAME", description = "Only this node's log.")
  private @Nullable String node;

  @Option(
      names = "--forwarded",
      description = "Show a call that one node passed on to another as the second recorded it too.")
  private boolean forwarded;

  @Override
  public Integer call() {
    Instant earliest = earliest();
    try (Lockstep lockstep = connect()) {
      Admin admin = lockstep.admin();
      var missing = new ArrayList<String>();
      var logs = new ArrayList<Iterator<AuditEvent>>();
      for (String name : node != null ? List.of(node) : nodesThatAreUp(admin, missing)) {
        try {
          logs.add(opened(admin.audit().changes(name, earliest)));
          if (!onlyChanges) {
            logs.add(opened(admin.audit().access(name, earliest)));
          }
        } catch (LockstepException e) {
          if (node != null || e.reason() == Reason.PERMISSION_DENIED) {
            throw e;
          }
          missing.add(name + " (" + e.getMessage() + ")");
        }
      }
      Iterator<AuditEvent> events =
          Iterators.filter(
              Iterators.mergeSorted(logs, Comparator.comparing(AuditEvent::time)), this::isWanted);
      if (!events.hasNext() && !json.isSet()) {
        terminal()
            .note("There is no such event since " + earliest.truncatedTo(ChronoUnit.SECONDS) + ".");
      }
      events.forEachRemaining(event -> json.print(jsonOf(event), lineOf(event)));
      if (missing.isEmpty()) {
        return ExitCode.OK;
      }
      terminal()
          .error(
              "These nodes' logs are missing: %s. --forwarded shows what they passed on to the others."
                  .formatted(String.join(", ", missing)));
      return ExitCode.SOFTWARE;
    }
  }

  private Instant earliest() {
    try {
      if (StartPosition.parse(since) instanceof StartPosition.Time time) {
        return time.time();
      }
    } catch (IllegalArgumentException notAPosition) {
      // Its message would suggest offsets.
    }
    throw new UsageException(
        "--since: "
            + UserText.quote(since)
            + " is neither a time such as 2027-01-31T09:00:00Z nor an age such as 7d.");
  }

  private static List<String> nodesThatAreUp(Admin admin, List<String> missing) {
    List<ClusterStatus.Node> nodes = AdminRight.namedIfRefused(admin::describeCluster).nodes();
    List<String> up =
        nodes.stream()
            .filter(ClusterStatus.Node::up)
            .map(ClusterStatus.Node::name)
            .distinct()
            .toList();
    nodes.stream()
        .map(ClusterStatus.Node::name)
        .filter(name -> !up.contains(name))
        .distinct()
        .forEach(name -> missing.add(name + " (it is down)"));
    return up;
  }

  /** With its first page fetched, so that a node that fails does so before anything is printed. */
  private static Iterator<AuditEvent> opened(Stream<AuditEvent> log) {
    Iterator<AuditEvent> events = log.iterator();
    var unused = events.hasNext();
    return events;
  }

  /** A forwarded call that was refused has been recorded by no other node. */
  private boolean isWanted(AuditEvent event) {
    boolean secondCopy =
        event.protocol().equals("forwarded")
            && List.of("changed", "unknown", "failed").contains(event.outcome());
    return (forwarded || !secondCopy) && (caller == null || caller.equals(event.caller()));
  }

  private static JsonObject jsonOf(AuditEvent event) {
    return new JsonObject()
        .with("time", event.time().toString())
        .with("node", event.node())
        .with("outcome", event.outcome())
        .with("caller", event.caller())
        .with("source", event.source())
        .with("protocol", event.protocol())
        .with("action", event.action())
        .with("request", event.request())
        .with("detail", event.detail())
        .with("count", event.count());
  }

  private static String lineOf(AuditEvent event) {
    String line =
        "%s  %s  %-14s  %s from %s by %s  %s"
            .formatted(
                event.time().truncatedTo(ChronoUnit.SECONDS),
                event.node(),
                event.outcome(),
                event.caller().isEmpty() ? "-" : event.caller(),
                event.source(),
                event.protocol(),
                event.action());
    String times = event.count() > 1 ? "(the last of " + event.count() + ")" : "";
    return ControlCharacters.escape(
        Stream.of(line, event.request(), event.detail(), times)
            .filter(part -> !part.isEmpty())
            .collect(Collectors.joining("  ")));
  }
}
