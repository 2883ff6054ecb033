package dev.lockstep.cli.options;

import com.google.common.base.Joiner;
import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import dev.lockstep.wire.net.HostPorts;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** HOST:PORT, and where things are unless the user says otherwise. */
public final class Addresses {
  public static final int DEFAULT_BASE_PORT = 9400;

  /** A dev cluster gives each kind of listener a block of this many ports above its base. */
  public static final int PORT_BLOCK = 10;

  private static final int KAFKA_PORT = 9092;

  private Addresses() {}

  /** Where the node with this number, counted from 1, serves clients. */
  public static HostAndPort grpc(int basePort, int node) {
    return HostAndPort.fromParts("127.0.0.1", basePort + node);
  }

  public static HostAndPort peer(int basePort, int node) {
    return grpc(basePort + PORT_BLOCK, node);
  }

  public static HostAndPort http(int basePort, int node) {
    return grpc(basePort + 2 * PORT_BLOCK, node);
  }

  /** By default, the first node is where Kafka's clients and tutorials look. */
  public static HostAndPort kafka(int basePort, int node) {
    return grpc(basePort == DEFAULT_BASE_PORT ? KAFKA_PORT - 1 : basePort + 3 * PORT_BLOCK, node);
  }

  /** The addresses of so many nodes, separated by commas. */
  public static String list(int nodes, IntFunction<HostAndPort> address) {
    return Joiner.on(',').join(IntStream.rangeClosed(1, nodes).mapToObj(address).iterator());
  }

  /** Refuses the forms that only Kafka's own listeners have, such as PLAINTEXT://:9092. */
  public static List<HostAndPort> parseKafkaList(String text) {
    if (text.contains("://") || text.startsWith(":")) {
      throw new IllegalArgumentException(
          "Give HOST:PORT with a host and no listener name, like log1.example.com:9092. Every listener uses TLS if the node does.");
    }
    return parseList(text);
  }

  public static List<HostAndPort> parseList(String text) {
    List<String> parts = Splitter.on(',').trimResults().omitEmptyStrings().splitToList(text);
    return (parts.isEmpty() ? List.of(text) : parts).stream().map(HostPorts::parse).toList();
  }

  /** A port after a name is ignored. */
  public static List<String> parseHosts(String text) {
    return Splitter.on(',')
        .trimResults()
        .omitEmptyStrings()
        .splitToStream(text)
        .map(host -> HostAndPort.fromString(host).getHost())
        .toList();
  }
}
