package dev.lockstep.lab.report;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import dev.lockstep.lab.check.LossChecks;
import dev.lockstep.lab.compare.SystemConfig;
import dev.lockstep.lab.compare.Timeline;
import dev.lockstep.lab.compare.TrialResult;
import dev.lockstep.lab.driver.PartitionDriver.StoredRecord;
import dev.lockstep.lab.driver.ReplicaView;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.ReadRecord;
import dev.lockstep.lab.history.Write;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** The replicas' logs at one moment, side by side over their offsets. */
final class LogChart {
  private static final int LEFT = 110;
  private static final int PLOT_WIDTH = Svg.WIDTH - LEFT - 90;
  private static final int ROW = 24;
  private static final int TOP = 22;

  /** Neighbouring records that look the same. */
  private record Span(long first, long last, long epoch, String style, String name) {}

  private final Map<Long, Write> writes;
  private final Set<Long> lost;
  private final Set<String> deletedKeys;
  private final String epochWord;
  private final String commitWord;
  private final long offsets;

  /** All captures of a trial share one scale. */
  LogChart(TrialResult.Evidence evidence, SystemConfig system) {
    History history = evidence.history();
    writes = Maps.uniqueIndex(history.writes(), Write::id);
    lost = LossChecks.missing(history).map(Write::id).collect(toSet());
    deletedKeys =
        history.acknowledged().filter(w -> w.tombstone()).map(Write::key).collect(toSet());
    epochWord = system.isKafka() ? "epoch" : "term";
    commitWord = system.isKafka() ? "high watermark" : "commit point";
    offsets =
        evidence.timeline().captures().stream()
            .flatMap(capture -> capture.logs().stream())
            .flatMap(log -> log.records().stream())
            .mapToLong(stored -> stored.entry().offset() + 1)
            .max()
            .orElse(1);
  }

  String draw(Timeline.LogCapture capture) {
    var svg = new Svg();
    svg.text("strong", 0, 13, capture.caption() + (capture.served() ? ", as served" : ""));
    int top = TOP;
    for (Timeline.ReplicaLog log : capture.logs()) {
      svg.text("", 0, top + 14, log.node());
      svg.text("faint", 26, top + 14, log.state());
      svg.box("track", LEFT, top, PLOT_WIDTH, ROW - 4, "");
      // Named records come last, since they are drawn wider than they are.
      for (Span span :
          spans(log, capture.at()).stream().sorted(Comparator.comparing(Span::name)).toList()) {
        drawSpan(svg, span, top);
      }
      boolean unread = capture.served() && log.records().isEmpty();
      svg.text(
          "faint",
          LEFT + PLOT_WIDTH + 8,
          top + 14,
          unread ? "" : log.records().size() + " records");
      top += ROW;
    }
    int bottom = top;
    capture
        .view()
        .filter(view -> view.leader().isPresent())
        .ifPresent(view -> drawView(svg, view, bottom));
    return svg.render(bottom + 6, capture.caption());
  }

  private void drawView(Svg svg, ReplicaView view, int bottom) {
    String facts =
        "%s %s · in sync: %s"
            .formatted(epochWord, view.epoch(), String.join(" ", new TreeSet<>(view.inSync())));
    if (view.commitPoint().isPresent()) {
      long point = view.commitPoint().getAsLong();
      svg.upright("commit", x(Math.min(point, offsets)), TOP - 4, bottom);
      facts += " · " + commitWord + " " + point;
    }
    svg.text("faint end", LEFT + PLOT_WIDTH, 13, facts);
  }

  private void drawSpan(Svg svg, Span span, int top) {
    String label = span.epoch() < 0 ? span.name() : epochWord + " " + span.epoch();
    double width =
        Math.max(
            x(span.last() + 1) - x(span.first()),
            span.name().isEmpty() ? 2 : Svg.widthOf(label) + 10);
    double left = span.style().equals("stale") ? x(span.last() + 1) - width : x(span.first());
    String tooltip = "Offsets " + span.first() + " to " + span.last();
    svg.box(span.style() + " run", left, top, width, ROW - 4, tooltip);
    if (Svg.widthOf(label) < width) {
      svg.text("on-" + span.style() + " middle", left + width / 2, top + 14, label);
    }
  }

  private List<Span> spans(Timeline.ReplicaLog log, long at) {
    var spans = new ArrayList<Span>();
    for (StoredRecord stored : log.records()) {
      ReadRecord entry = stored.entry();
      var span =
          new Span(
              entry.offset(), entry.offset(), stored.epoch(), styleOf(entry, at), nameOf(entry));
      Span last = spans.isEmpty() ? span : spans.get(spans.size() - 1);
      if (span.equals(
          new Span(last.last() + 1, last.last() + 1, last.epoch(), last.style(), last.name()))) {
        spans.set(
            spans.size() - 1,
            new Span(last.first(), span.last(), span.epoch(), span.style(), span.name()));
      } else {
        spans.add(span);
      }
    }
    return spans;
  }

  private String styleOf(ReadRecord entry, long at) {
    if (deletedKeys.contains(entry.key())) {
      return entry.tombstone() ? "tombstone" : "stale";
    }
    Write write = writes.get(entry.id());
    if (write == null || !write.isAcknowledged() || write.completedAt() > at) {
      return "unacknowledged";
    }
    return lost.contains(entry.id()) ? "lost" : "kept";
  }

  private String nameOf(ReadRecord entry) {
    if (!deletedKeys.contains(entry.key())) {
      return "";
    }
    return entry.tombstone() ? "✕" : entry.key();
  }

  private double x(long offset) {
    return LEFT + (double) offset * PLOT_WIDTH / offsets;
  }
}
