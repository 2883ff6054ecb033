package dev.lockstep.cli.terminal;

import java.util.regex.Pattern;

/** Writes the arguments of a command that the user is meant to paste. */
public final class ShellWords {
  private static final Pattern PLAIN = Pattern.compile("[a-zA-Z0-9_./:,=-]+");

  private ShellWords() {}

  /** What could steer a terminal is escaped, in a form that Bash and Zsh read back. */
  public static String quote(String word) {
    if (PLAIN.matcher(word).matches()) {
      return word;
    }
    if (ControlCharacters.escape(word).equals(word)) {
      return "'" + word.replace("'", "'\\''") + "'";
    }
    return "$'" + ControlCharacters.escape(word.replace("\\", "\\\\").replace("'", "\\'")) + "'";
  }
}
