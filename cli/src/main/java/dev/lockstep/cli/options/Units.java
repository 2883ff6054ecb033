package dev.lockstep.cli.options;

import com.google.common.base.Ascii;
import com.google.common.primitives.Ints;
import dev.lockstep.wire.UserText;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations and sizes as people write them. Failures are worded for the user. */
public final class Units {
  private static final Pattern AMOUNT = Pattern.compile("(\\d{1,19}(?:\\.\\d{1,9})?) ?([a-zA-Z]*)");

  private static final Map<String, Long> MILLIS =
      Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "h", 3_600_000L, "d", 86_400_000L);

  private static final Map<String, Long> BYTES =
      Map.of(
          "", 1L,
          "b", 1L,
          "kib", 1L << 10,
          "mib", 1L << 20,
          "gib", 1L << 30,
          "tib", 1L << 40,
          "kb", 1_000L,
          "mb", 1_000_000L,
          "gb", 1_000_000_000L,
          "tb", 1_000_000_000_000L);

  private Units() {}

  /**
   * A bare number is refused: seconds and milliseconds are equally good guesses. So is a capital M,
   * which is often a month.
   */
  public static Duration duration(String text) {
    return Duration.ofMillis(
        scale(text.endsWith("M") ? text : Ascii.toLowerCase(text), MILLIS)
            .orElseThrow(() -> invalid(text, "a duration", "500ms, 30s, 5m, 2h or 7d")));
  }

  public static long bytes(String text) {
    return scale(text.toLowerCase(Locale.ROOT), BYTES)
        .orElseThrow(() -> invalid(text, "a size", "4096, 512KiB, 64MiB or 2GiB"));
  }

  /** Rounded, and without a space so that it stays one column. */
  public static String showBytes(long bytes) {
    if (bytes < 1024) {
      return bytes + "B";
    }
    int power = Math.min((Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes)) / 10, 4);
    return String.format(
        Locale.ROOT, "%.1f%siB", bytes / (double) (1L << (10 * power)), "KMGT".charAt(power - 1));
  }

  /** In its two largest units, and without a space so that it stays one column. */
  public static String showDuration(Duration duration) {
    if (duration.toDays() > 0) {
      return duration.toDays() + "d" + duration.toHoursPart() + "h";
    } else if (duration.toHours() > 0) {
      return duration.toHours() + "h" + duration.toMinutesPart() + "m";
    } else if (duration.toMinutes() > 0) {
      return duration.toMinutes() + "m" + duration.toSecondsPart() + "s";
    }
    return duration.toSeconds() > 0 || duration.isZero()
        ? duration.toSeconds() + "s"
        : duration.toMillis() + "ms";
  }

  private static OptionalLong scale(String text, Map<String, Long> units) {
    Matcher amount = AMOUNT.matcher(text);
    Long unit = amount.matches() ? units.get(amount.group(2)) : null;
    if (unit == null) {
      return OptionalLong.empty();
    }
    var scaled = new BigDecimal(amount.group(1)).multiply(BigDecimal.valueOf(unit)).toBigInteger();
    if (scaled.bitLength() >= Long.SIZE) {
      throw new IllegalArgumentException(UserText.quote(text) + " is too large.");
    }
    return OptionalLong.of(scaled.longValue());
  }

  private static IllegalArgumentException invalid(String text, String kind, String examples) {
    return new IllegalArgumentException(
        UserText.quote(text) + " is not " + kind + ". Write it like " + examples + ".");
  }

  public static int count(String text) {
    Integer count = Ints.tryParse(text);
    if (count == null) {
      throw new IllegalArgumentException(
          UserText.quote(text) + " is not a whole number below 2^31.");
    }
    return count;
  }

  public static long wholeNumber(String text) {
    try {
      return Long.parseLong(text);
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException(
          UserText.quote(text) + " is not a whole number below 2^63. Write it like 1000.", e);
    }
  }

  public static boolean bool(String text) {
    if (!Ascii.equalsIgnoreCase(text, "true") && !Ascii.equalsIgnoreCase(text, "false")) {
      throw new IllegalArgumentException(UserText.quote(text) + " is neither true nor false.");
    }
    return Ascii.equalsIgnoreCase(text, "true");
  }
}
