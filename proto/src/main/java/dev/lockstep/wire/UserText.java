package dev.lockstep.wire;

import java.util.regex.Pattern;

/** Makes text that a user chose safe to put in a message. */
public final class UserText {
  /** Errors travel in HTTP/2 trailers, which clients cap at 8 KiB. */
  private static final int MAX_SHOWN_CHARS = 256;

  /** Also one that has lost its end. The id before the secret is public. */
  private static final Pattern TOKEN = Pattern.compile("(lst_[0-9a-f]{16}_)[0-9a-f]{16,}");

  /** Its last part is the signature, without which the rest is of no use. */
  private static final Pattern JWT =
      Pattern.compile("(?<![\\w-])(eyJ[\\w-]++\\.eyJ[\\w-]++\\.)[\\w-]++");

  private UserText() {}

  /** Hides the secret of a token that was given in the wrong place, since messages get logged. */
  public static String withoutSecrets(String text) {
    return JWT.matcher(TOKEN.matcher(text).replaceAll("$1***")).replaceAll("$1***");
  }

  /** Quotes the text, cuts it short, and escapes what could steer a terminal or forge a line. */
  public static String quote(String given) {
    String text = withoutSecrets(given);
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
