package dev.lockstep.cli.terminal;

import com.google.common.base.CharMatcher;
import com.google.common.escape.CharEscaper;
import com.google.common.escape.Escaper;
import org.jspecify.annotations.Nullable;

/** Keeps text that others wrote from steering a terminal or forging a line of a log. */
public final class ControlCharacters {
  private static final CharMatcher SEPARATORS_AND_BIDI_CONTROLS =
      CharMatcher.inRange((char) 0x2028, (char) 0x202e)
          .or(CharMatcher.inRange((char) 0x2066, (char) 0x2069));

  private static final CharMatcher UNSAFE =
      CharMatcher.javaIsoControl().and(CharMatcher.isNot('\t')).or(SEPARATORS_AND_BIDI_CONTROLS);

  private static final Escaper ESCAPER =
      new CharEscaper() {
        @Override
        protected char @Nullable [] escape(char next) {
          if (!UNSAFE.matches(next)) {
            return null;
          }
          return (next == '\n' ? "\\n" : String.format("\\u%04x", (int) next)).toCharArray();
        }
      };

  private ControlCharacters() {}

  /** Uses the escapes of JSON, so that escaping a line of JSON does not change its meaning. */
  public static String escape(String text) {
    return ESCAPER.escape(text);
  }
}
