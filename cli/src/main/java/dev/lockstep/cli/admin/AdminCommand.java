package dev.lockstep.cli.admin;

import dev.lockstep.cli.options.ClientCommand;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.Admin;
import java.util.concurrent.Callable;
import picocli.CommandLine.ExitCode;

/** A command that asks the cluster something and prints the answer in one of two forms. */
abstract class AdminCommand extends ClientCommand implements Callable<Integer> {

  /**
   * The same result for scripts and for people.
   *
   * @param error why the exit code is not 0
   */
  record Report(JsonObject json, String text, int exitCode, String error) {
    Report(JsonObject json, String text) {
      this(json, text, ExitCode.OK, "");
    }
  }

  abstract Report execute(Admin admin);

  @Override
  public final Integer call() {
    try (Lockstep lockstep = connect()) {
      Report report = execute(lockstep.admin());
      json.print(report.json(), report.text());
      if (report.exitCode() != ExitCode.OK) {
        terminal().error(report.error());
      }
      return report.exitCode();
    }
  }
}
