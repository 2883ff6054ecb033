package dev.lockstep.cli.options;

import java.util.Optional;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * Lets a shared option stand before the subcommand as well as after it. Picocli's inherited options
 * would do that too, but would add them to commands that have no use for them.
 */
final class SharedOptions {
  private SharedOptions() {}

  /** The value that the command was given, or else the nearest enclosing one. */
  static <T> Optional<T> find(CommandSpec command, String name) {
    for (CommandSpec outer = command; outer != null; outer = outer.parent()) {
      OptionSpec option = outer.commandLine().getParseResult().matchedOption(name);
      if (option != null) {
        return Optional.of(option.getValue());
      }
    }
    return Optional.empty();
  }
}
