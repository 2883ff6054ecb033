package dev.lockstep.lab.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.html.HtmlEscapers;
import com.google.common.io.Resources;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The pieces that all the lab's pages share. Each page needs nothing beside it. */
final class Html {
  private Html() {}

  /** Fills each {@code <!--name-->} of a template in one pass, so that no text can pass for one. */
  static String page(String template, Map<String, String> parts) {
    return Pattern.compile("<!--(\\w+)-->")
        .matcher(resource(template))
        .replaceAll(
            slot ->
                Matcher.quoteReplacement(
                    slot.group(1).equals("style")
                        ? "<style>\n" + resource("report.css") + "</style>"
                        : requireNonNull(parts.get(slot.group(1)))));
  }

  static String resource(String name) {
    try {
      return Resources.toString(Resources.getResource(Html.class, name), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A heading and a list of facts for each entry. */
  static String sections(Map<String, Map<String, String>> sections) {
    var html = new StringBuilder();
    sections.forEach(
        (heading, facts) -> {
          html.append(tag("h2", heading)).append("<dl>");
          facts.forEach((name, fact) -> html.append(tag("dt", name)).append(tag("dd", fact)));
          html.append("</dl>\n");
        });
    return html.toString();
  }

  static String cells(String tag, List<String> texts) {
    return texts.stream().map(text -> tag(tag, text)).collect(joining());
  }

  static String tag(String tag, String text) {
    return "<" + tag + ">" + escape(text) + "</" + tag + ">";
  }

  static String escape(String text) {
    return HtmlEscapers.htmlEscaper().escape(text);
  }
}
