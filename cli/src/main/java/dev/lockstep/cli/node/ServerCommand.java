package dev.lockstep.cli.node;

import com.google.common.io.ByteStreams;
import dev.lockstep.cli.logging.Logging;
import dev.lockstep.cli.options.BaseCommand;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.server.node.Node;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.StartupException;
import dev.lockstep.server.runtime.diagnostics.ProcessDetails;
import java.io.IOException;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IModelTransformer;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;

/** Runs one node in this process until a signal or a fatal error stops it. */
@Command(
    name = "server",
    modelTransformer = ServerCommand.SettingFlags.class,
    description = {
      "Run one node.",
      "Each option is also a variable (--peer-listen is LOCKSTEP_PEER_LISTEN) and a key in the"
          + " config file (peer-listen). A flag beats a variable, which beats the file."
    },
    footer = {
      "  lockstep server --id n1 --data /var/lib/lockstep",
      "  lockstep server --config /etc/lockstep/lockstep.conf"
    })
public final class ServerCommand extends BaseCommand implements Runnable {
  @Option(names = "--config", paramLabel = "FILE", description = "A file of key = value lines.")
  private @Nullable Path configFile;

  /** How {@code dev} ties its nodes to its own life: the pipe closes however it dies. */
  @Option(names = "--exit-with-stdin", hidden = true)
  private boolean exitWithStdin;

  @Override
  public void run() {
    var settings = new NodeSettings(flags(), terminal().environment(), configFile);
    NodeConfig config = settings.toConfig();
    Logging.forNode(settings.logLevel(), settings.logFormat());
    var process =
        new ProcessDetails(
            Optional.of(EffectiveSettings.of(settings.given(), config)),
            Optional.of(Logging.keepRecent()));
    ClassDataArchiver.startIfAsked();
    if (exitWithStdin) {
      var watcher = new Thread(this::exitAtEndOfStdin, "stdin-watcher");
      watcher.setDaemon(true);
      watcher.start();
    }
    try {
      Node node = Node.start(config, process);
      Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(node), "node-shutdown"));
      node.terminated().join();
    } catch (StartupException e) {
      throw new CommandFailure(String.valueOf(e.getMessage()));
    } catch (CompletionException e) {
      Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
      throw new CommandFailure("Node " + config.name() + " stopped: " + cause.getMessage());
    }
  }

  private static void stop(Node node) {
    try (node) {
      node.handOver();
    }
  }

  private Map<Setting, String> flags() {
    var flags = new EnumMap<Setting, String>(Setting.class);
    for (Setting setting : Setting.values()) {
      String text = command.findOption(setting.flag()).getValue();
      if (text != null) {
        flags.put(setting, text);
      }
    }
    return flags;
  }

  private void exitAtEndOfStdin() {
    try {
      ByteStreams.exhaust(terminal().stdin());
    } catch (IOException e) {
      terminal().note("Stopping, because stdin failed: " + e.getMessage());
    }
    System.exit(0);
  }

  /** Adds a flag for each {@link Setting}. */
  static final class SettingFlags implements IModelTransformer {
    @Override
    public CommandSpec transform(CommandSpec server) {
      for (Setting setting : Setting.values()) {
        OptionSpec.Builder flag =
            OptionSpec.builder(setting.flag())
                .type(String.class)
                .paramLabel(setting.label)
                .description(setting.description);
        if (setting == Setting.INSECURE) {
          flag.arity("0..1").fallbackValue("true");
        }
        server.addOption(flag.build());
      }
      return server;
    }
  }
}
