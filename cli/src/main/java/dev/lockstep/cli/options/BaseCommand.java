package dev.lockstep.cli.options;

import dev.lockstep.cli.terminal.Terminal;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** What every command has: a terminal, and help whose footer lists examples. */
@Command(footerHeading = "%nExamples:%n")
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public abstract class BaseCommand {
  @Spec protected CommandSpec command;

  protected Terminal terminal() {
    return Terminal.of(command);
  }
}
