package dev.lockstep.lab.explore.schedule;

import dev.lockstep.internal.peer.Entry;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.invariant.RaftModel;
import dev.lockstep.lab.journal.LogChange;
import dev.lockstep.lab.journal.LogEntry;
import dev.lockstep.lab.journal.Position;
import dev.lockstep.lab.support.Labels;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.List;
import java.util.stream.Stream;

/** Names the steps that an event stands for. One sync batch or message can carry several. */
public record StepNames(RaftModel model) {
  /** None for what goes on whatever the operation is: heartbeats, probes and status reports. */
  public List<String> of(Event event) {
    return actions(event).distinct().map(action -> event.node() + " " + action).toList();
  }

  private Stream<String> actions(Event event) {
    if (event instanceof Event.Sent sent) {
      String verb = sent.frame().getAnswer() ? "answers " : "sends ";
      return subjects(sent.call())
          .map(subject -> verb + MemberIds.nameOf(sent.recipient()) + " " + subject);
    } else if (event instanceof Event.Written written) {
      return written.changes().stream().flatMap(this::subjects).map("writes "::concat);
    } else if (event instanceof Event.Synced synced) {
      return synced.changes().stream().flatMap(this::subjects).map("syncs "::concat);
    } else if (event instanceof Event.Applied applied) {
      return model.entryOf(applied).stream()
          .flatMap(entry -> about(applied.group(), entry.kinds()))
          .map("applies "::concat);
    } else if (event instanceof Event.Leads leads) {
      return Stream.of(
          (leads.term() > 0 ? "leads " : "ceases to lead ") + model.names().nameOf(leads.group()));
    } else if (event instanceof Event.Replaced replaced) {
      // That one is replaced several times a second, whatever the operation is.
      return replaced.file().equals("peers")
          ? Stream.empty()
          : Stream.of("replaces its " + replaced.file());
    }
    return event instanceof Event.SegmentDeleted ? Stream.of("deletes a segment") : Stream.empty();
  }

  private Stream<String> subjects(Frame call) {
    return switch (call.getBodyCase()) {
      case APPEND ->
          about(
              call.getAppend().getGroup(),
              call.getAppend().getEntriesList().stream().flatMap(StepNames::kinds));
      case VOTE ->
          about(
              call.getVote().getGroup(),
              Stream.of(call.getVote().getPreVote() ? "pre-vote" : "vote"));
      case HELLO ->
          call.getHello().getPurpose() == Hello.Purpose.BULK
              ? Stream.of("transfer-handshake")
              : Stream.empty();
      case CUT -> Stream.of("backup-" + Labels.of(call.getCut().getStep()));
      case REPORT, USAGE, BODY_NOT_SET -> Stream.empty();
      default -> Stream.of(Labels.of(call.getBodyCase()));
    };
  }

  private static Stream<String> kinds(Entry entry) {
    return new LogEntry(Position.ORIGIN, entry.getConfiguration(), entry.getData()).kinds();
  }

  private Stream<String> subjects(LogChange change) {
    if (change instanceof LogChange.Put put) {
      return about(change.group(), put.entry().kinds());
    }
    String kind =
        change instanceof LogChange.State
            ? "vote-or-purge"
            : change instanceof LogChange.Truncate ? "truncation" : "deletion";
    return about(change.group(), Stream.of(kind));
  }

  private Stream<String> about(long group, Stream<String> kinds) {
    return kinds.map(kind -> model.names().nameOf(group) + " " + kind);
  }
}
