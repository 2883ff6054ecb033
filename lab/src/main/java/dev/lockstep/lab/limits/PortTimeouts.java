package dev.lockstep.lab.limits;

import static dev.lockstep.lab.limits.LimitCluster.SURVIVOR;
import static dev.lockstep.lab.limits.LimitCluster.VICTIM;
import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.base.Stopwatch;
import dev.lockstep.api.v1.Position;
import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.support.Waiting;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * How long a node with TLS waits for callers that have not signed in. They run out at a node that
 * stays up while another dies, and the shorter ones again at the node that was restarted.
 */
final class PortTimeouts implements Limit {
  private static final Duration TO_ASK = Duration.ofSeconds(10);
  private static final Duration TO_READ = Duration.ofSeconds(30);

  /** A node looks only every second or two, and is busy. */
  private static final Duration SLACK = Duration.ofSeconds(5);

  private final LimitCluster cluster;
  private final List<CompletableFuture<Void>> running = new ArrayList<>();
  private Position partition = Position.getDefaultInstance();

  PortTimeouts(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partition = Topics.partition(cluster.topics.create("port-timeouts"), 0);
    NodePorts ports = NodePorts.of(cluster, SURVIVOR);
    beginRequests(ports);
    running.add(Background.run("unread-page", () -> leavePageUnread(ports)));
  }

  private void beginRequests(NodePorts ports) {
    ports.awaitReady();
    running.add(Background.run("mute-grpc", () -> stayMuteAtGrpc(ports)));
    running.add(Background.run("anonymous-kafka", () -> stopAfter(ports, NodePorts.KAFKA, "")));
    running.add(
        Background.run(
            "half-request", () -> stopAfter(ports, NodePorts.HTTP, "GET /healthz HTTP/1.1\r\n")));
  }

  private static void stayMuteAtGrpc(NodePorts ports) {
    Stopwatch time = Stopwatch.createStarted();
    try (var mute = new RawSockets(ports.address(NodePorts.GRPC), 1, 1)) {
      Waiting.until("gRPC to close a connection", TO_ASK.plus(SLACK), () -> mute.countOpen() == 0);
    }
    expectLasted(time, TO_ASK, "gRPC's handshake");
  }

  private static void stopAfter(NodePorts ports, String port, String text) {
    Stopwatch time = Stopwatch.createStarted();
    try (Socket socket = ports.connect(port, 1)) {
      socket.getOutputStream().write(text.getBytes(US_ASCII));
      Checks.expect(socket.getInputStream().read() < 0, "no answer");
    } catch (IOException ended) {
      // A reset is an end too, and the time tells a timeout of the lab's own.
    }
    expectLasted(time, TO_ASK, "a connection to " + port);
  }

  private static void leavePageUnread(NodePorts ports) {
    Stopwatch time = Stopwatch.createStarted();
    try (HttpConnection stalled = HttpConnection.stalledOn(ports, HttpConnection.LARGE_FILE)) {
      Waiting.until(
          "the end of a page that is not read", TO_READ.multipliedBy(2), stalled::isReset);
      expectLasted(time, TO_READ, "a page that is not read");
      Checks.expectCount(ports.ask(HttpConnection.get("/healthz")).status(), 200, "from a probe");
    }
  }

  private static void expectLasted(Stopwatch time, Duration timeout, String what) {
    Checks.expect(
        time.elapsed().compareTo(timeout) >= 0 && time.elapsed().compareTo(timeout.plus(SLACK)) < 0,
        "%s to last %s s, and not %s".formatted(what, timeout.toSeconds(), time));
  }

  @Override
  public void write(int round) {
    cluster.topics.produce(Topics.writeTo(partition).addRecords(Sizes.recordWith(round)));
  }

  /** Time exceeds them. */
  @Override
  public void exceed() {}

  @Override
  public void verify() {
    beginRequests(NodePorts.of(cluster, VICTIM));
    running.forEach(CompletableFuture::join);
    cluster.topics.expectStored(
        partition, cluster.topics.endOf(partition) - 1, List.of(Sizes.recordWith(ROUNDS)));
  }
}
