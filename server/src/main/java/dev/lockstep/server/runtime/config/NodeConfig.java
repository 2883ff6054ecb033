package dev.lockstep.server.runtime.config;

import com.google.common.net.HostAndPort;
import dev.lockstep.wire.UserText;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Everything that a node is started with.
 *
 * @param name unique in the cluster, and tied to the data directory from the first start
 * @param listen where to serve gRPC
 * @param peerListen where to serve other nodes
 * @param http where to serve the console, the metrics and the health probes
 * @param advertise how clients reach {@code listen}
 * @param peerAdvertise how other nodes reach {@code peerListen}
 * @param seeds the peer addresses of the nodes that found the cluster, the same on each of them
 * @param rack what fails together with this node, such as a zone; empty if nothing is known to
 * @param httpHosts further names under which the console is served without TLS
 */
public record NodeConfig(
    String name,
    Path dataDirectory,
    HostAndPort listen,
    HostAndPort peerListen,
    HostAndPort http,
    HostAndPort advertise,
    HostAndPort peerAdvertise,
    List<HostAndPort> seeds,
    Tuning tuning,
    String rack,
    SecurityConfig security,
    KafkaConfig kafka,
    MonitoringConfig monitoring,
    List<String> httpHosts) {

  private static final Pattern NAME = Pattern.compile("[a-zA-Z0-9][a-zA-Z0-9._-]{0,62}");

  /**
   * Throws {@link IllegalArgumentException}, worded for the operator, if the values cannot work.
   */
  public NodeConfig {
    checkName(name);
    checkRack(rack);
    if (seeds.isEmpty()) {
      throw new IllegalArgumentException("Give the peer address of at least one seed node.");
    }
    security.checkListener("--listen", listen);
    security.checkListener("--peer-listen", peerListen);
    security.checkListener("--http", http);
    kafka.listen().forEach(address -> security.checkListener("--kafka-listen", address));
    seeds = seeds.stream().distinct().toList();
  }

  /** The names under which browsers may know this node. */
  public List<String> hostNames() {
    Stream<HostAndPort> own =
        Stream.concat(Stream.of(http, advertise, peerAdvertise), kafka.advertise().stream());
    return Stream.concat(own.map(HostAndPort::getHost), httpHosts.stream()).toList();
  }

  public static String checkName(String name) {
    if (!NAME.matcher(name).matches()) {
      throw new IllegalArgumentException(
          "The node id "
              + UserText.quote(name)
              + " is not valid. Use 1 to 63 letters, digits, '.', '_' or '-', beginning with a"
              + " letter or digit.");
    }
    return name;
  }

  public static String checkRack(String rack) {
    if (!rack.isEmpty() && !NAME.matcher(rack).matches()) {
      throw new IllegalArgumentException(
          "The rack " + UserText.quote(rack) + " is not valid. Name it as you would a node.");
    }
    return rack;
  }
}
