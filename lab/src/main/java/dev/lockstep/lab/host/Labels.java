package dev.lockstep.lab.host;

import java.util.Locale;

/** Names as users type and read them. */
public final class Labels {
  private Labels() {}

  /** {@code POWER_CUT} is {@code power-cut}. */
  public static String of(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
