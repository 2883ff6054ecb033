package dev.lockstep.cli;

import dev.lockstep.cli.options.ClientCommand;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.OutputClosedException;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns whatever ended a command into one message and an exit code. */
record ExitHandler(Terminal terminal) {
  int reportWrongUsage(ParameterException wrong, String[] arguments) {
    String message = String.valueOf(wrong.getMessage());
    List<String> hints = List.of();
    if (wrong instanceof UnmatchedArgumentException unknown) {
      hints =
          KafkaHints.forOptions(unknown.getUnmatched(), wrong.getCommandLine().getCommandSpec());
      if (hints.isEmpty() && !unknown.getSuggestions().isEmpty()) {
        message += ". Did you mean " + String.join(" or ", unknown.getSuggestions()) + "?";
      }
    }
    return wrongUsage(message, hints, wrong.getCommandLine());
  }

  int report(Exception failure, CommandLine command, ParseResult parsed) {
    if (failure instanceof OutputClosedException) {
      return ExitCode.OK;
    } else if (failure instanceof UsageException) {
      return wrongUsage(String.valueOf(failure.getMessage()), List.of(), command);
    } else if (failure instanceof CommandFailure || failure instanceof LockstepException) {
      terminal.error(String.valueOf(failure.getMessage()));
      if (failure instanceof LockstepException refusal
          && refusal.reason() == Reason.NODE_UNAVAILABLE
          && command.getCommand() instanceof ClientCommand client) {
        KafkaHints.forServers(client.serverAddresses()).ifPresent(terminal::note);
      }
    } else if (terminal.environment().containsKey("LOCKSTEP_DEBUG")) {
      failure.printStackTrace(command.getErr());
    } else {
      terminal.error("Unexpected " + failure + ". Set LOCKSTEP_DEBUG=1 to see where.");
    }
    return ExitCode.SOFTWARE;
  }

  private int wrongUsage(String message, List<String> hints, CommandLine command) {
    terminal.error(message);
    hints.forEach(terminal::note);
    terminal.note("Run '" + command.getCommandSpec().qualifiedName() + " --help' for usage.");
    return ExitCode.USAGE;
  }
}
