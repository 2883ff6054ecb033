package dev.lockstep.lab.report;

import com.google.common.html.HtmlEscapers;
import com.google.errorprone.annotations.FormatMethod;
import java.util.Locale;

/** A picture under construction. Its colours are classes of report.css. */
final class Svg {
  static final int WIDTH = 960;

  private final StringBuilder shapes = new StringBuilder();

  void box(String style, double x, double y, double width, double height, String tooltip) {
    String title = tooltip.isEmpty() ? "" : "<title>" + escape(tooltip) + "</title>";
    add(
        "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\">%s</rect>",
        style, x, y, width, height, title);
  }

  void upright(String style, double x, double top, double bottom) {
    add("<path class=\"%s\" d=\"M%.1f %.1fV%.1f\"/>", style, x, top, bottom);
  }

  void text(String style, double x, double y, String text) {
    add("<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">%s</text>", style, x, y, escape(text));
  }

  /** About how wide a text is drawn. */
  static double widthOf(String text) {
    return 6.6 * text.length();
  }

  String render(int height, String description) {
    return "<svg viewBox=\"0 0 %s %s\" role=\"img\" aria-label=\"%s\">%s</svg>"
        .formatted(WIDTH, height, escape(description), shapes);
  }

  private static String escape(String text) {
    return HtmlEscapers.htmlEscaper().escape(text);
  }

  @FormatMethod
  private void add(String format, Object... values) {
    shapes.append(String.format(Locale.ROOT, format, values));
  }
}
