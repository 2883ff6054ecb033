package dev.lockstep.cli.node;

import dev.lockstep.cli.options.UsageException;
import java.util.function.Function;

/** A setting's text, and where it was given, so that an error can say which place to correct. */
record SettingValue(String text, String origin) {
  /** From text that no shell has read, and that may so have quotes or a comment. */
  static SettingValue written(Setting setting, String text, String origin) {
    return new SettingValue(
        new SettingValue(text, origin).parse(whole -> ValueSyntax.valueOf(setting, whole)), origin);
  }

  <T> T parse(Function<String, T> parser) {
    try {
      return parser.apply(text);
    } catch (IllegalArgumentException e) {
      throw new UsageException(origin, e);
    }
  }
}
