package dev.lockstep.cli.options;

import dev.lockstep.cli.terminal.Terminal;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** A command that connects to a cluster, with the options that all of those take. */
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public abstract class ClientCommand {
  @Spec CommandSpec command;
  @Mixin protected ClusterOptions cluster;
  @Mixin protected JsonOption json;

  protected Terminal terminal() {
    return Terminal.of(command);
  }
}
