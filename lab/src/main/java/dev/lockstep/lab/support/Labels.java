package dev.lockstep.lab.support;

import dev.lockstep.wire.UserText;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/** Names as users type and read them. */
public final class Labels {
  private Labels() {}

  /** {@code POWER_CUT} is {@code power-cut}. */
  public static String of(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** The choice that prints so. Throws {@link IllegalArgumentException}, worded for the user. */
  public static <T> T parse(T[] choices, String text) {
    return find(choices, text)
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    UserText.quote(text) + " is not one of " + Arrays.toString(choices)));
  }

  public static <T> Optional<T> find(T[] choices, String text) {
    return Arrays.stream(choices).filter(choice -> choice.toString().equals(text)).findFirst();
  }
}
