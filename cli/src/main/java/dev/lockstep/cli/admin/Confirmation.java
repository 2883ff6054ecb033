package dev.lockstep.cli.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.cli.terminal.Terminal;
import java.util.Scanner;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The user's consent to a command that destroys records. */
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class Confirmation {
  @Spec(Spec.Target.MIXEE)
  private CommandSpec command;

  @Option(names = "--yes", description = "Do not ask. Required where there is no terminal.")
  private boolean given;

  /** Returns only if the user agrees to delete what is described. */
  void require(String records) {
    require(
        "This deletes " + records + " for good.",
        "Delete " + records + "?",
        "Nothing was deleted.");
  }

  /** For where the consequences have been shown already. */
  void requireGoAhead() {
    require("Nothing was changed.", "Go ahead?", "Nothing was changed.");
  }

  private void require(String warning, String question, String declined) {
    if (given) {
      return;
    }
    Terminal terminal = Terminal.of(command);
    if (!terminal.isStdinTty()) {
      throw new CommandFailure(warning + " Add --yes to go ahead.");
    }
    terminal.stderr().print(ControlCharacters.escape(question) + " [y/N] ");
    var answers = new Scanner(terminal.stdin(), UTF_8);
    if (!answers.hasNextLine() || !answers.nextLine().strip().matches("(?i)y|yes")) {
      throw new CommandFailure(declined);
    }
  }
}
