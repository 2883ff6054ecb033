package dev.lockstep.cli.dev;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.net.HostAndPort;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.ShellWords;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.io.input.ReversedLinesFileReader;

/** One node of a dev cluster: its addresses, how to start it, and how to probe it. */
record DevNode(
    String name,
    Path clusterDirectory,
    HostAndPort grpc,
    HostAndPort peer,
    HostAndPort http,
    HostAndPort kafka,
    String seeds) {

  private static final int PROBE_TIMEOUT_MILLIS = 1000;

  Path log() {
    return clusterDirectory.resolve(name + ".log");
  }

  void requireFreePorts() {
    for (HostAndPort address : List.of(grpc, peer, http)) {
      try {
        tryToListen(address);
      } catch (IOException e) {
        throw new CommandFailure(
            "Node %s cannot listen on %s: %s. Stop what uses the port (another lockstep dev?), or choose another --base-port and --data."
                .formatted(name, address, e.getMessage()));
      }
    }
  }

  static boolean isFree(HostAndPort address) {
    try {
      tryToListen(address);
      return true;
    } catch (IOException inUse) {
      return false;
    }
  }

  private static void tryToListen(HostAndPort address) throws IOException {
    try (var socket = new ServerSocket()) {
      socket.bind(new InetSocketAddress(address.getHost(), address.getPort()));
    }
  }

  /** The child's stdin is a pipe from this process, and it exits when that closes. */
  Process start() {
    var command = new ArrayList<>(command());
    command.add("--exit-with-stdin");
    var child =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(log().toFile()));
    // These could only be meant for some other node. Tuning variables do reach the children.
    List.of(
            "LOCKSTEP_CONFIG",
            "LOCKSTEP_ADVERTISE",
            "LOCKSTEP_PEER_ADVERTISE",
            "LOCKSTEP_KAFKA_ADVERTISE",
            "LOCKSTEP_TLS_CA",
            "LOCKSTEP_TLS_CERT",
            "LOCKSTEP_TLS_KEY")
        .forEach(child.environment()::remove);
    try {
      return child.start();
    } catch (IOException e) {
      throw new CommandFailure("Cannot start node " + name + ": " + e.getMessage() + ".");
    }
  }

  /** What to paste into a shell to start the node by hand. */
  String shellCommand() {
    return command().stream().map(ShellWords::quote).collect(joining(" "));
  }

  /** Going through the launcher gives the child the JVM flags of any other node. */
  private List<String> command() {
    return List.of(
        Launcher.current().path(),
        "server",
        "--id",
        name,
        "--data",
        clusterDirectory.resolve(name).toString(),
        "--listen",
        grpc.toString(),
        "--peer-listen",
        peer.toString(),
        "--http",
        http.toString(),
        "--kafka-listen",
        kafka.toString(),
        "--kafka-auto-create-topics=true",
        "--seeds",
        seeds);
  }

  boolean isReady() {
    try {
      var url = URI.create("http://" + http + "/readyz").toURL();
      var probe = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
      probe.setConnectTimeout(PROBE_TIMEOUT_MILLIS);
      probe.setReadTimeout(PROBE_TIMEOUT_MILLIS);
      try {
        return probe.getResponseCode() == HttpURLConnection.HTTP_OK;
      } finally {
        probe.disconnect();
      }
    } catch (IOException notListeningYet) {
      return false;
    }
  }

  /** A node that refuses to start says why at the end of its log. */
  String lastLogLine() {
    try (var lines = ReversedLinesFileReader.builder().setPath(log()).setCharset(UTF_8).get()) {
      // Wrong usage is followed by a pointer to the help, which is of no use here.
      return lines.readLines(2).stream()
          .filter(line -> !line.endsWith("--help' for usage."))
          .findFirst()
          .orElse("");
    } catch (IOException e) {
      return "(" + e.getMessage() + ")";
    }
  }
}
