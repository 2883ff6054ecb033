package dev.lockstep.lab.support;

import dev.lockstep.wire.UserText;
import java.util.Arrays;
import java.util.Locale;

/** Names as users type and read them. */
public final class Labels {
  private Labels() {}

  /** {@code POWER_CUT} is {@code power-cut}. */
  public static String of(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** The choice that prints so. Throws {@link IllegalArgumentException}, worded for the user. */
  public static <T> T parse(T[] choices, String text) {
    for (T choice : choices) {
      if (choice.toString().equals(text)) {
        return choice;
      }
    }
    throw new IllegalArgumentException(
        UserText.quote(text) + " is not one of " + Arrays.toString(choices));
  }
}
