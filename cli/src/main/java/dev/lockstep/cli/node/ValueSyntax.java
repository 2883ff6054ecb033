package dev.lockstep.cli.node;

import com.google.common.base.CharMatcher;
import dev.lockstep.wire.UserText;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Quotes and comments around a value, in the config file or in a variable, which an env file may
 * have passed on with both. Failures are worded for the user.
 */
final class ValueSyntax {
  private static final Pattern QUOTED = Pattern.compile("([\"'])((?:(?!\\1).)*)\\1\\h*(#.*)?");
  private static final Pattern OPEN_QUOTE = Pattern.compile("\"[^\"]*|'[^']*");
  private static final Pattern COMMENT = Pattern.compile("(^|\\h+)#.*");

  /** Any text is a valid path, so what is written for another syntax would pass unnoticed. */
  private static final Pattern FOREIGN_IN_PATH =
      Pattern.compile("^[~=\"'`\\p{Pi}\\p{Pf}]|(^|/)\\$\\w|\\$[{(]|\\h(;|//)|[;,\"\\\\]$");

  private ValueSyntax() {}

  /** The value without them. A path that exists with them is taken as it stands. */
  static String valueOf(Setting setting, String written) {
    String text = CharMatcher.whitespace().trimFrom(written);
    Matcher quoted = QUOTED.matcher(text);
    String value = quoted.matches() ? quoted.group(2) : COMMENT.matcher(text).replaceFirst("");
    if (value.equals(text) || !setting.isPath() || !exists(text)) {
      return value;
    }
    if (exists(value)) {
      throw new IllegalArgumentException(
          "Both %s and %s exist. Write only the one that is meant, in quotes."
              .formatted(UserText.quote(text), UserText.quote(value)));
    }
    // Otherwise the node would leave its data behind, and start empty.
    return text;
  }

  static Path path(String value) {
    Matcher foreign = FOREIGN_IN_PATH.matcher(value);
    if (foreign.find() && !exists(value)) {
      if (OPEN_QUOTE.matcher(value).matches()) {
        throw new IllegalArgumentException(
            "The quote at the start of %s is not closed.".formatted(UserText.quote(value)));
      }
      throw new IllegalArgumentException(
          ("%s would be part of the path %s, since nothing is expanded and only # begins a comment."
                  + " Write the path out, or create it first if that is its name.")
              .formatted(UserText.quote(foreign.group()), UserText.quote(value)));
    }
    return Path.of(value);
  }

  private static boolean exists(String path) {
    return !path.isEmpty() && Files.exists(Path.of(path));
  }
}
