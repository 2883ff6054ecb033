package dev.lockstep.cli.terminal;

import com.google.common.base.CharMatcher;

/** Keeps text that others wrote from steering a terminal or forging a line of a log. */
public final class ControlCharacters {
  private static final CharMatcher SEPARATORS_AND_BIDI_CONTROLS =
      CharMatcher.inRange((char) 0x2028, (char) 0x202e)
          .or(CharMatcher.inRange((char) 0x2066, (char) 0x2069));

  private static final CharMatcher UNSAFE =
      CharMatcher.javaIsoControl().and(CharMatcher.isNot('\t')).or(SEPARATORS_AND_BIDI_CONTROLS);

  private ControlCharacters() {}

  /** Uses the escapes of JSON, so that escaping a line of JSON does not change its meaning. */
  public static String escape(String text) {
    if (UNSAFE.matchesNoneOf(text)) {
      return text;
    }
    var escaped = new StringBuilder();
    for (int i = 0; i < text.length(); i++) {
      char next = text.charAt(i);
      if (next == '\n') {
        escaped.append("\\n");
      } else if (UNSAFE.matches(next)) {
        escaped.append(String.format("\\u%04x", (int) next));
      } else {
        escaped.append(next);
      }
    }
    return escaped.toString();
  }
}
