package dev.lockstep.cli.options;

import java.util.concurrent.Callable;
import picocli.CommandLine.ExitCode;

/** A command that only has subcommands. It takes their shared options, so those may come first. */
public abstract class CommandGroup extends ClientCommand implements Callable<Integer> {

  /** Runs only when no subcommand was named. */
  @Override
  public Integer call() {
    command.commandLine().usage(command.commandLine().getErr());
    return ExitCode.USAGE;
  }
}
