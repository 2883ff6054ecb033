package dev.lockstep.cli.dev;

import com.google.common.net.HostAndPort;
import com.google.common.primitives.Ints;
import dev.lockstep.cli.options.Addresses;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Properties;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The shape of a dev cluster. It is saved beside the data, because the nodes remember each other
 * and would wait for ever for one that is missing or has moved.
 */
record DevLayout(Path directory, int nodes, int basePort) {
  private static final int DEFAULT_NODES = 3;
  private static final int MAX_NODES = Addresses.PORT_BLOCK - 1;
  private static final int KAFKA_PORTS_TRIED = 30;
  private static final int MAX_BASE_PORT = 65_535 - 3 * Addresses.PORT_BLOCK - KAFKA_PORTS_TRIED;
  private static final String FILE_NAME = "dev.properties";

  /** What was not asked for is taken from the last run, or else from the defaults. */
  static DevLayout of(Path directory, @Nullable Integer nodes, @Nullable Integer basePort) {
    UsageException.check(
        nodes == null || (nodes >= 1 && nodes <= MAX_NODES),
        "--nodes must be from 1 to " + MAX_NODES + ".");
    UsageException.check(
        basePort == null || (basePort >= 1 && basePort <= MAX_BASE_PORT),
        "--base-port must be from 1 to " + MAX_BASE_PORT + ".");
    if (!Files.exists(directory.resolve(FILE_NAME))) {
      return new DevLayout(
          directory,
          nodes == null ? DEFAULT_NODES : nodes,
          basePort == null ? Addresses.DEFAULT_BASE_PORT : basePort);
    }
    DevLayout saved = load(directory);
    saved.requireUnchanged("--nodes", saved.nodes, nodes);
    saved.requireUnchanged("--base-port", saved.basePort, basePort);
    return saved;
  }

  private static DevLayout load(Path directory) {
    Path file = directory.resolve(FILE_NAME);
    try (Reader text = Files.newBufferedReader(file)) {
      var saved = new Properties();
      saved.load(text);
      Integer nodes = Ints.tryParse(saved.getProperty("nodes", ""));
      Integer basePort = Ints.tryParse(saved.getProperty("base-port", ""));
      if (nodes == null || basePort == null) {
        throw new IOException("it is damaged. Delete it, and give --nodes and --base-port again");
      }
      return new DevLayout(directory, nodes, basePort);
    } catch (IOException e) {
      throw CommandFailure.cannot("read", file, e);
    }
  }

  private void requireUnchanged(String flag, int saved, @Nullable Integer asked) {
    if (asked != null && asked != saved) {
      throw new CommandFailure(
          "The cluster in %s was made with %s %d and cannot change to %d. Leave out %s, choose another --data, or delete that directory to start afresh."
              .formatted(UserText.quote(directory.toString()), flag, saved, asked, flag));
    }
  }

  void save() {
    try {
      Path draft = Files.createDirectories(directory).resolve(FILE_NAME + ".new");
      Files.writeString(draft, "nodes=" + nodes + "\nbase-port=" + basePort + "\n");
      Files.move(draft, directory.resolve(FILE_NAME), StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw CommandFailure.cannot("write to", directory, e);
    }
  }

  /**
   * A real Kafka often has the usual ones. Unlike the other ports, these may change between runs.
   */
  List<HostAndPort> freeKafkaAddresses() {
    List<HostAndPort> free =
        IntStream.rangeClosed(1, KAFKA_PORTS_TRIED)
            .mapToObj(number -> Addresses.kafka(basePort, number))
            .filter(DevNode::isFree)
            .limit(nodes)
            .toList();
    if (free.size() < nodes) {
      throw new CommandFailure(
          "Each node needs a port for Kafka's clients, and only %d of the %d from %s on are free. Stop what uses them, or choose another --base-port and --data."
              .formatted(free.size(), KAFKA_PORTS_TRIED, Addresses.kafka(basePort, 1)));
    }
    return free;
  }

  List<DevNode> members(List<HostAndPort> kafka) {
    String seeds = Addresses.list(nodes, number -> Addresses.peer(basePort, number));
    return IntStream.rangeClosed(1, nodes)
        .mapToObj(
            number ->
                new DevNode(
                    "n" + number,
                    directory,
                    Addresses.grpc(basePort, number),
                    Addresses.peer(basePort, number),
                    Addresses.http(basePort, number),
                    kafka.get(number - 1),
                    seeds))
        .toList();
  }

  /** The value for {@code --servers}. */
  String servers() {
    return Addresses.list(nodes, number -> Addresses.grpc(basePort, number));
  }
}
