package dev.lockstep.cli;

import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.Terminal;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Prints a completion script. The same one serves both shells. */
@Command(
    name = "completion",
    description = "Print a completion script for bash or zsh.",
    footer = {
      "%nExamples:",
      "  eval \"$(lockstep completion bash)\"    # in ~/.bashrc",
      "  eval \"$(lockstep completion zsh)\"     # in ~/.zshrc, after compinit"
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class CompletionCommand implements Runnable {
  @Spec private CommandSpec command;

  @Parameters(paramLabel = "SHELL", arity = "0..1", description = "bash or zsh.")
  private String shell = "bash";

  @Override
  public void run() {
    UsageException.check(shell.equals("bash") || shell.equals("zsh"), "SHELL must be bash or zsh.");
    Terminal.of(command)
        .print(AutoComplete.bash(command.root().name(), command.root().commandLine()));
  }
}
