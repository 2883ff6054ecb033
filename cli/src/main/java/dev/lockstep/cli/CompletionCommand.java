package dev.lockstep.cli;

import dev.lockstep.cli.options.BaseCommand;
import dev.lockstep.cli.options.UsageException;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** Prints a completion script. The same one serves both shells. */
@Command(
    name = "completion",
    description = "Print a completion script for bash or zsh.",
    footer = {
      "  eval \"$(lockstep completion bash)\"    # in ~/.bashrc",
      "  eval \"$(lockstep completion zsh)\"     # in ~/.zshrc, after compinit"
    })
final class CompletionCommand extends BaseCommand implements Runnable {
  @Parameters(paramLabel = "SHELL", arity = "0..1", description = "bash or zsh.")
  private String shell = "bash";

  @Override
  public void run() {
    UsageException.check(shell.equals("bash") || shell.equals("zsh"), "SHELL must be bash or zsh.");
    terminal().print(AutoComplete.bash(command.root().name(), command.root().commandLine()));
  }
}
