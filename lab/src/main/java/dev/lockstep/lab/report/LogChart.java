package dev.lockstep.lab.report;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import dev.lockstep.lab.check.Losses;
import dev.lockstep.lab.compare.Result;
import dev.lockstep.lab.compare.Timeline;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Write;
import dev.lockstep.lab.rig.Belief;
import dev.lockstep.lab.rig.Rig;
import dev.lockstep.lab.rig.Setup;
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
  private record Run(long first, long last, long epoch, String style, String name) {}

  private final Map<Long, Write> writes;
  private final Set<Long> lost;
  private final Set<String> deletedKeys;
  private final String epochWord;
  private final String commitWord;
  private final long offsets;

  /** All pictures of a trial share one scale. */
  LogChart(Result.Evidence evidence, Setup setup) {
    History history = evidence.history();
    writes = Maps.uniqueIndex(history.writes(), Write::id);
    lost = Losses.missing(history).map(Write::id).collect(toSet());
    deletedKeys =
        history.acknowledged().filter(w -> w.intent().tombstone()).map(Write::key).collect(toSet());
    epochWord = setup.isKafka() ? "epoch" : "term";
    commitWord = setup.isKafka() ? "high watermark" : "commit point";
    offsets =
        evidence.timeline().pictures().stream()
            .flatMap(picture -> picture.logs().stream())
            .flatMap(log -> log.records().stream())
            .mapToLong(stored -> stored.entry().offset() + 1)
            .max()
            .orElse(1);
  }

  String draw(Timeline.Picture picture) {
    var svg = new Svg();
    svg.text("strong", 0, 13, picture.caption() + (picture.served() ? ", as served" : ""));
    int top = TOP;
    for (Timeline.Log log : picture.logs()) {
      svg.text("", 0, top + 14, log.node());
      svg.text("faint", 26, top + 14, log.state());
      svg.box("track", LEFT, top, PLOT_WIDTH, ROW - 4, "");
      // Named records come last, since they are drawn wider than they are.
      for (Run run :
          runs(log, picture.at()).stream().sorted(Comparator.comparing(Run::name)).toList()) {
        drawRun(svg, run, top);
      }
      boolean unread = picture.served() && log.records().isEmpty();
      svg.text(
          "faint",
          LEFT + PLOT_WIDTH + 8,
          top + 14,
          unread ? "" : log.records().size() + " records");
      top += ROW;
    }
    int bottom = top;
    picture
        .belief()
        .filter(belief -> belief.leader().isPresent())
        .ifPresent(belief -> drawBelief(svg, belief, bottom));
    return svg.render(bottom + 6, picture.caption());
  }

  private void drawBelief(Svg svg, Belief belief, int bottom) {
    String facts =
        "%s %s · in sync: %s"
            .formatted(epochWord, belief.epoch(), String.join(" ", new TreeSet<>(belief.inSync())));
    if (belief.commitPoint().isPresent()) {
      long point = belief.commitPoint().getAsLong();
      svg.upright("commit", x(Math.min(point, offsets)), TOP - 4, bottom);
      facts += " · " + commitWord + " " + point;
    }
    svg.text("faint end", LEFT + PLOT_WIDTH, 13, facts);
  }

  private void drawRun(Svg svg, Run run, int top) {
    String label = run.epoch() < 0 ? run.name() : epochWord + " " + run.epoch();
    double width =
        Math.max(
            x(run.last() + 1) - x(run.first()), run.name().isEmpty() ? 2 : Svg.widthOf(label) + 10);
    double left = run.style().equals("stale") ? x(run.last() + 1) - width : x(run.first());
    svg.box(
        run.style() + " run",
        left,
        top,
        width,
        ROW - 4,
        "Offsets " + run.first() + " to " + run.last());
    if (Svg.widthOf(label) < width) {
      svg.text("on-" + run.style() + " middle", left + width / 2, top + 14, label);
    }
  }

  private List<Run> runs(Timeline.Log log, long at) {
    var runs = new ArrayList<Run>();
    for (Rig.Stored stored : log.records()) {
      Entry entry = stored.entry();
      var run =
          new Run(
              entry.offset(), entry.offset(), stored.epoch(), styleOf(entry, at), nameOf(entry));
      Run last = runs.isEmpty() ? run : runs.get(runs.size() - 1);
      if (run.equals(
          new Run(last.last() + 1, last.last() + 1, last.epoch(), last.style(), last.name()))) {
        runs.set(
            runs.size() - 1,
            new Run(last.first(), run.last(), run.epoch(), run.style(), run.name()));
      } else {
        runs.add(run);
      }
    }
    return runs;
  }

  private String styleOf(Entry entry, long at) {
    if (deletedKeys.contains(entry.key())) {
      return entry.tombstone() ? "tombstone" : "stale";
    }
    Write write = writes.get(entry.id());
    if (write == null || !write.isAcknowledged() || write.settledAt() > at) {
      return "unacknowledged";
    }
    return lost.contains(entry.id()) ? "lost" : "kept";
  }

  private String nameOf(Entry entry) {
    if (!deletedKeys.contains(entry.key())) {
      return "";
    }
    return entry.tombstone() ? "✕" : entry.key();
  }

  private double x(long offset) {
    return LEFT + (double) offset * PLOT_WIDTH / offsets;
  }
}
