package dev.lockstep.cli.admin;

import dev.lockstep.cli.options.ClusterOptions;
import dev.lockstep.cli.options.JsonOption;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.Admin;
import picocli.CommandLine.Mixin;

/** A command that asks the cluster something and prints the answer in one of two forms. */
abstract class AdminCommand implements Runnable {
  @Mixin private ClusterOptions cluster = new ClusterOptions();
  @Mixin private JsonOption json = new JsonOption();

  /** The same result for scripts and for people. */
  record Report(JsonObject json, String text) {}

  abstract Report execute(Admin admin);

  @Override
  public final void run() {
    try (Lockstep lockstep = cluster.connect()) {
      Report report = execute(lockstep.admin());
      json.print(report.json(), report.text());
    }
  }
}
