package dev.lockstep.wire;

/** Makes text that a user chose safe to put in a message. */
public final class UserText {
  /** Errors travel in HTTP/2 trailers, which clients cap at 8 KiB. */
  private static final int MAX_SHOWN_CHARS = 256;

  private UserText() {}

  /** Quotes the text, cuts it short, and escapes what could steer a terminal or forge a line. */
  public static String quote(String text) {
    var quoted = new StringBuilder("\"");
    int next = 0;
    while (next < text.length() && quoted.length() <= MAX_SHOWN_CHARS) {
      int codePoint = text.codePointAt(next);
      next += Character.charCount(codePoint);
      if (codePoint == '"' || codePoint == '\\') {
        quoted.append('\\').appendCodePoint(codePoint);
      } else if (isInvisible(codePoint)) {
        quoted.append(String.format("\\u%04x", codePoint));
      } else {
        quoted.appendCodePoint(codePoint);
      }
    }
    return quoted.append(next < text.length() ? "...\"" : "\"").toString();
  }

  private static boolean isInvisible(int codePoint) {
    int type = Character.getType(codePoint);
    return type == Character.CONTROL
        || type == Character.FORMAT
        || type == Character.SURROGATE
        || type == Character.LINE_SEPARATOR
        || type == Character.PARAGRAPH_SEPARATOR;
  }
}
