package dev.lockstep.cli.dev;

import dev.lockstep.cli.options.Addresses;
import dev.lockstep.cli.options.BaseCommand;
import dev.lockstep.cli.options.JsonOption;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.cli.terminal.Terminal;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Runs a cluster of child processes until it is stopped. */
@Command(
    name = "dev",
    description = {
      "Run a cluster on this machine.",
      "The nodes are child processes on loopback. Ctrl-C stops them, and their data is kept."
    },
    footer = {"  lockstep dev", "  lockstep dev --nodes 5 --data /tmp/five --base-port 9500"})
public final class DevCommand extends BaseCommand implements Runnable {
  @Option(
      names = "--nodes",
      paramLabel = "N",
      description = "From 1 to 9. Default: as in the last run, or 3.")
  private @Nullable Integer nodes;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      description = "Where to keep data and logs. Default: ~/.lockstep/dev.")
  private @Nullable Path data;

  @Option(
      names = "--base-port",
      paramLabel = "PORT",
      description =
          "Node N serves gRPC on PORT+N, peers on PORT+10+N and HTTP on PORT+20+N. Default: as in"
              + " the last run, or 9400.")
  private @Nullable Integer basePort;

  @Mixin private JsonOption json = new JsonOption();

  @Override
  public void run() {
    Terminal terminal = terminal();
    var layout = DevLayout.of(directory(terminal).toAbsolutePath(), nodes, basePort);
    List<DevNode> members = layout.members();
    members.forEach(DevNode::requireFreePorts);
    layout.save();

    var cluster = new DevCluster(terminal);
    Runtime.getRuntime().addShutdownHook(new Thread(cluster::stop, "dev-shutdown"));
    terminal.note("Starting the cluster in " + layout.directory() + "...");
    cluster.start(members);
    if (cluster.awaitReady()) {
      announce(terminal, layout, cluster.children());
      cluster.reportExitsUntilAllAreGone();
    }
  }

  private void announce(Terminal terminal, DevLayout layout, Map<DevNode, Process> children) {
    var table = new Table("NODE", "GRPC", "HTTP", "PID", "LOG");
    var objects = new ArrayList<JsonObject>();
    children.forEach(
        (node, process) -> {
          table.addRow(node.name(), node.grpc(), node.http(), process.pid(), node.log());
          objects.add(
              new JsonObject()
                  .with("name", node.name())
                  .with("address", node.grpc().toString())
                  .with("peerAddress", node.peer().toString())
                  .with("httpAddress", node.http().toString())
                  .with("pid", process.pid())
                  .with("log", node.log().toString()));
        });
    json.print(
        new JsonObject().with("servers", layout.servers()).with("nodes", objects),
        table.toString());

    terminal.note("The cluster is ready. Ctrl-C stops it. In another terminal, try:");
    if (layout.basePort() != Addresses.DEFAULT_BASE_PORT) {
      terminal.note("  export LOCKSTEP_SERVERS=" + layout.servers());
    }
    String lockstep = Launcher.current().shellWord(terminal.variable("PATH").orElse(""));
    terminal.note("  " + lockstep + " topic create greetings");
    terminal.note("  echo hello | " + lockstep + " produce greetings");
    terminal.note("  " + lockstep + " consume greetings --until end");
  }

  /** Java's own idea of the home directory ignores HOME. */
  private Path directory(Terminal terminal) {
    String home = terminal.variable("HOME").orElse(System.getProperty("user.home"));
    return data == null ? Path.of(home, ".lockstep/dev") : data;
  }
}
