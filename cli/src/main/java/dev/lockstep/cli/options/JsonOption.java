package dev.lockstep.cli.options;

import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Terminal;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The choice between a result for people and one for scripts. */
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public final class JsonOption {
  @Spec(Spec.Target.MIXEE)
  private CommandSpec command;

  @Option(names = "--json", description = "Print the result as one JSON document.")
  boolean json;

  public boolean isSet() {
    return SharedOptions.<Boolean>find(command, "--json").orElse(false);
  }

  public void print(JsonObject forScripts, String forPeople) {
    Terminal.of(command).print(isSet() ? forScripts.toString() : forPeople);
  }
}
