package dev.lockstep.lab.report;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.TreeMultiset;
import dev.lockstep.lab.check.LossChecks;
import dev.lockstep.lab.compare.Timeline;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Write;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Faults above, and below them each moment's writes by what became of them. */
final class TimelineChart {
  private static final int LEFT = 110;
  private static final int PLOT_WIDTH = Svg.WIDTH - LEFT - 20;
  private static final int ROW = 17;
  private static final int COLUMNS = 280;

  private final Svg svg = new Svg();
  private final long endMs;

  private TimelineChart(long endMs) {
    this.endMs = endMs;
  }

  static String draw(History history, List<Timeline.Intervention> events) {
    long last =
        LongStream.concat(
                history.writes().stream().mapToLong(Write::completedAt),
                events.stream().mapToLong(Timeline.Intervention::at))
            .max()
            .orElse(0);
    return new TimelineChart(last + 500).render(history, events);
  }

  private String render(History history, List<Timeline.Intervention> events) {
    int top = ROW * labelEvents(events) + 8;
    Set<Write> lost = LossChecks.missing(history).collect(toSet());
    row(top, "acknowledged", "kept", history.acknowledged().filter(w -> !lost.contains(w)));
    row(top + ROW, "…and then lost", "lost", lost.stream());
    row(
        top + 2 * ROW,
        "failed",
        "unacknowledged",
        history.writes().stream().filter(w -> !w.isAcknowledged()));
    int bottom = top + 3 * ROW;
    events.forEach(event -> svg.upright("fault", x(event.at()), top - 4, bottom));
    long stepMs = 5000 * (endMs / 60_000 + 1);
    for (long ms = 0; ms <= endMs; ms += stepMs) {
      svg.text("faint middle", x(ms), bottom + 13, ms / 1000 + " s");
    }
    return svg.render(bottom + 20, "A timeline of faults and acknowledgements");
  }

  /** Each goes in the first row in which it fits. Returns the number of rows. */
  private int labelEvents(List<Timeline.Intervention> events) {
    var taken = new ArrayList<Double>();
    for (Timeline.Intervention event : events) {
      String label = "▾" + event.what();
      double left = x(event.at()) - 3;
      boolean fits = left + Svg.widthOf(label) < Svg.WIDTH;
      double from = fits ? left : left - Svg.widthOf(label);
      int row = 0;
      while (row < taken.size() && taken.get(row) > from) {
        row++;
      }
      if (row == taken.size()) {
        taken.add(0.0);
      }
      taken.set(row, from + Svg.widthOf(label) + 8);
      svg.text(
          fits ? "" : "end",
          fits ? left : left + 6,
          ROW * row + 13,
          fits ? label : event.what() + "▾");
    }
    return taken.size();
  }

  private void row(int top, String label, String style, Stream<Write> writes) {
    svg.text("faint end", LEFT - 8, top + 11, label);
    svg.box("track", LEFT, top, PLOT_WIDTH, ROW - 3, "");
    double width = (double) PLOT_WIDTH / COLUMNS;
    var columns = TreeMultiset.create(writes.map(w -> w.completedAt() * COLUMNS / endMs).toList());
    columns.forEachEntry(
        (at, count) ->
            svg.box(style, LEFT + at * width, top, width + 0.4, ROW - 3, count + " records"));
  }

  private double x(long ms) {
    return LEFT + (double) ms * PLOT_WIDTH / endMs;
  }
}
