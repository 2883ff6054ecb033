package dev.lockstep.cli.options;

import java.util.concurrent.Callable;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** A command that only holds others. It takes their shared options, so those may come first. */
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public abstract class CommandGroup implements Callable<Integer> {
  @Spec CommandSpec command;
  @Mixin ClusterOptions cluster;
  @Mixin JsonOption json;

  /** Runs only when no subcommand was named. */
  @Override
  public Integer call() {
    command.commandLine().usage(command.commandLine().getErr());
    return ExitCode.USAGE;
  }
}
