package dev.lockstep.cli.node;

import dev.lockstep.cli.options.UsageException;
import java.util.function.Function;

/** A setting's text, and where it was given, so that an error can say which place to mend. */
record SettingValue(String text, String origin) {
  <T> T parse(Function<String, T> parser) {
    try {
      return parser.apply(text);
    } catch (IllegalArgumentException e) {
      throw new UsageException(origin, e);
    }
  }
}
