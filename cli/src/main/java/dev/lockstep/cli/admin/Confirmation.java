package dev.lockstep.cli.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.Terminal;
import java.util.Scanner;
import picocli.CommandLine.Option;

/** The user's consent to a command that destroys records. */
final class Confirmation {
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
    if (!Terminal.isOnStdin()) {
      throw new CommandFailure(warning + " Add --yes to go ahead.");
    }
    Terminal.draw(question + " [y/N] ");
    var answers = new Scanner(System.in, UTF_8);
    if (!answers.hasNextLine() || !answers.nextLine().strip().matches("(?i)y|yes")) {
      throw new CommandFailure(declined);
    }
  }
}
