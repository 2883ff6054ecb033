package dev.lockstep.cli.dev;

import com.google.common.base.Joiner;
import com.google.common.net.HostAndPort;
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
          "Node N serves gRPC on PORT+N, peers on PORT+10+N, HTTP on PORT+20+N and Kafka on"
              + " PORT+30+N. Default: as in the last run, or 9400, with Kafka from 9092 on.")
  private @Nullable Integer basePort;

  @Mixin private JsonOption json = new JsonOption();

  @Override
  public void run() {
    Terminal terminal = terminal();
    var layout = DevLayout.of(directory(terminal).toAbsolutePath(), nodes, basePort);
    List<HostAndPort> kafka = layout.freeKafkaAddresses();
    String kafkaServers = Joiner.on(',').join(kafka);
    List<DevNode> members = layout.members(kafka);
    members.forEach(DevNode::requireFreePorts);
    layout.save();

    var cluster = new DevCluster(terminal);
    Runtime.getRuntime().addShutdownHook(new Thread(cluster::stop, "dev-shutdown"));
    terminal.note("Starting the cluster in " + layout.directory() + "...");
    if (!kafka.get(layout.nodes() - 1).equals(Addresses.kafka(layout.basePort(), layout.nodes()))) {
      terminal.note("A usual port for Kafka's clients is taken, so they get " + kafkaServers + ".");
    }
    cluster.start(members);
    if (cluster.awaitReady()) {
      announce(terminal, layout, kafkaServers, cluster.children());
      cluster.reportExitsUntilAllAreGone();
    }
  }

  private void announce(
      Terminal terminal, DevLayout layout, String kafkaServers, Map<DevNode, Process> children) {
    var table = new Table("NODE", "GRPC", "KAFKA", "HTTP", "PID", "LOG");
    var objects = new ArrayList<JsonObject>();
    children.forEach(
        (node, process) -> {
          table.addRow(
              node.name(), node.grpc(), node.kafka(), node.http(), process.pid(), node.log());
          objects.add(
              new JsonObject()
                  .with("name", node.name())
                  .with("address", node.grpc().toString())
                  .with("peerAddress", node.peer().toString())
                  .with("httpAddress", node.http().toString())
                  .with("kafkaAddress", node.kafka().toString())
                  .with("pid", process.pid())
                  .with("log", node.log().toString()));
        });
    json.print(
        new JsonObject()
            .with("servers", layout.servers())
            .with("kafkaServers", kafkaServers)
            .with("nodes", objects),
        table.toString());

    terminal.note("For Kafka's clients: bootstrap.servers=" + kafkaServers);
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
