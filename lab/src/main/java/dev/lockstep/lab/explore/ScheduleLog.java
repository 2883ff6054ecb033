package dev.lockstep.lab.explore;

import static java.util.stream.Collectors.joining;

import dev.lockstep.internal.state.Membership;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.invariant.RaftModel;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.journal.LogChange;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.Coordination;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What happened in one schedule, briefly and in full. Safe for many threads. */
final class ScheduleLog {
  /** A cluster that is stuck goes on making events. */
  private static final int MAX_TRACE_LINES = 50_000;

  private static final int MAX_LINES = 80;

  private final Recorder clock;
  private final List<String> lines = new ArrayList<>();
  private final List<String> trace = new ArrayList<>();
  private final Set<Object> seenVoters = new HashSet<>();

  ScheduleLog(Recorder clock) {
    this.clock = clock;
  }

  synchronized void add(String message) {
    lines.add(timed(message));
    note("== " + message);
  }

  /** Logs new leaders and changes of voters, while the brief log has room. */
  synchronized void noteEvent(Event event, RaftModel model) {
    if (lines.size() >= MAX_LINES) {
      return;
    }
    if (event instanceof Event.Leads leads && leads.term() > 0) {
      String group = model.names().nameOf(leads.group());
      if (!group.equals(Coordination.TOPIC)) {
        add("%s leads %s in term %s.".formatted(leads.node(), group, leads.term()));
      }
    } else if (event instanceof Event.Synced synced) {
      for (LogChange change : synced.changes()) {
        if (change instanceof LogChange.Put put) {
          String group = model.names().nameOf(put.group());
          put.entry()
              .configuration()
              .filter(voters -> seenVoters.add(List.of(put.group(), voters)))
              .ifPresent(voters -> logVoters(synced.node(), group, voters));
        }
      }
    }
  }

  private void logVoters(String node, String group, Membership voters) {
    if (!group.equals(Coordination.TOPIC)) {
      String joint =
          voters.getOldVotersCount() > 0
              ? ", jointly with " + nodes(voters.getOldVotersList())
              : "";
      add(
          "%s is the first to store that the voters of %s are %s%s."
              .formatted(node, group, nodes(voters.getVotersList()), joint));
    }
  }

  private static String nodes(List<String> members) {
    return members.stream().map(MemberIds::nameOf).sorted().collect(joining(","));
  }

  /** Only for the trace. */
  synchronized void note(String detail) {
    if (trace.size() < MAX_TRACE_LINES) {
      trace.add(timed(detail));
    }
  }

  /** The trace keeps what came before. */
  synchronized void begin(String message) {
    lines.clear();
    add(message);
  }

  synchronized List<String> lines() {
    return List.copyOf(lines);
  }

  synchronized List<String> trace() {
    return List.copyOf(trace);
  }

  private String timed(String text) {
    return "%6d ms  %s".formatted(clock.now(), text);
  }
}
