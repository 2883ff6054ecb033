package dev.lockstep.lab.report;

import java.util.Locale;

/** A picture under construction. Its colours are classes of report.css. */
final class Svg {
  static final int WIDTH = 960;

  private final StringBuilder shapes = new StringBuilder();

  void box(String style, double x, double y, double width, double height, String tooltip) {
    add(
        "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\">%s</rect>",
        style, x, y, width, height, tooltip.isEmpty() ? "" : Html.tag("title", tooltip));
  }

  void upright(String style, double x, double top, double bottom) {
    add("<path class=\"%s\" d=\"M%.1f %.1fV%.1f\"/>", style, x, top, bottom);
  }

  void text(String style, double x, double y, String text) {
    add("<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">%s</text>", style, x, y, Html.escape(text));
  }

  /** About how wide a text is drawn. */
  static double widthOf(String text) {
    return 6.6 * text.length();
  }

  String render(double height, String description) {
    return String.format(
        Locale.ROOT,
        "<svg viewBox=\"0 0 %d %.0f\" role=\"img\" aria-label=\"%s\">%s</svg>",
        WIDTH,
        height,
        Html.escape(description),
        shapes);
  }

  @com.google.errorprone.annotations.FormatMethod
  private void add(String format, Object... values) {
    shapes.append(String.format(Locale.ROOT, format, values));
  }
}
