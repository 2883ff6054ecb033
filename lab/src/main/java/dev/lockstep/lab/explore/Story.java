package dev.lockstep.lab.explore;

import static java.util.stream.Collectors.joining;

import dev.lockstep.internal.state.Membership;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.event.GroupNames;
import dev.lockstep.lab.explore.event.LogChange;
import dev.lockstep.lab.explore.workload.Observations;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What happened in one schedule, briefly and in full. Safe for many threads. */
final class Story {
  /** A cluster that is stuck goes on making events. */
  private static final int MAX_TRACE_LINES = 50_000;

  private static final int MAX_LINES = 80;

  private final Recorder clock;
  private final List<String> lines = new ArrayList<>();
  private final List<String> trace = new ArrayList<>();
  private final Set<Object> told = new HashSet<>();

  Story(Recorder clock) {
    this.clock = clock;
  }

  synchronized void tell(String news) {
    lines.add(timed(news));
    note("== " + news);
  }

  /** Tells of new leaders and of changes of voters, while the story is short. */
  synchronized void tellOf(Event event, Observations observations) {
    if (lines.size() >= MAX_LINES) {
      return;
    }
    if (event instanceof Event.Leads leads && leads.term() > 0) {
      String group = observations.names().nameOf(leads.group());
      if (!group.equals(GroupNames.COORDINATORS)) {
        tell("%s leads %s in term %s.".formatted(leads.node(), group, leads.term()));
      }
    } else if (event instanceof Event.Synced synced) {
      for (LogChange change : synced.changes()) {
        if (change instanceof LogChange.Put put) {
          put.entry()
              .configuration()
              .filter(voters -> told.add(List.of(put.group(), voters)))
              .ifPresent(
                  voters ->
                      tellOfVoters(
                          synced.node(), observations.names().nameOf(put.group()), voters));
        }
      }
    }
  }

  private void tellOfVoters(String node, String group, Membership voters) {
    if (!group.equals(GroupNames.COORDINATORS)) {
      String joint =
          voters.getOldVotersCount() > 0
              ? ", jointly with " + nodes(voters.getOldVotersList())
              : "";
      tell(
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
  synchronized void begin(String news) {
    lines.clear();
    tell(news);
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
