package dev.lockstep.lab.limits;

import static dev.lockstep.lab.limits.LimitCluster.SURVIVOR;
import static dev.lockstep.lab.limits.LimitCluster.VICTIM;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.api.v1.Position;
import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.support.Waiting;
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

  private static final Duration PROBE_INTERVAL = Duration.ofMillis(500);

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
    running.add(Background.run("probe-body", () -> withholdBody(ports, "/healthz", 200)));
    running.add(Background.run("refused-body", () -> withholdBody(ports, "/api/search", 401)));
  }

  private static void stayMuteAtGrpc(NodePorts ports) {
    Stopwatch time = Stopwatch.createStarted();
    try (var mute = new RawSockets(ports.address(NodePorts.GRPC), 1, 1)) {
      Waiting.until("gRPC to close a connection", TO_ASK.plus(SLACK), () -> mute.countOpen() == 0);
    }
    Checks.expectLasted(time, TO_ASK, SLACK, "gRPC's handshake");
  }

  private static void stopAfter(NodePorts ports, String port, String text) {
    Stopwatch time = Stopwatch.createStarted();
    try (var connection = new HttpConnection(ports.connect(port, 1))) {
      connection.send(text);
      Checks.expect(connection.endsWithoutMore(), "no answer");
    }
    Checks.expectLasted(time, TO_ASK, SLACK, "a connection to " + port);
  }

  /** The route answers without reading the body, and the port must serve others throughout. */
  private static void withholdBody(NodePorts ports, String path, int status) {
    try (var connection = new HttpConnection(ports.connect(NodePorts.HTTP, 1))) {
      Stopwatch time = Stopwatch.createStarted();
      String request = HttpConnection.post(path, "{}").replace("{}", "");
      Checks.expectCount(connection.exchange(request).status(), status, "from " + path);
      CompletableFuture<Void> ended =
          Background.run(
              "unsent-body", () -> Checks.expect(connection.endsWithoutMore(), "one answer"));
      do {
        Checks.expect(
            time.elapsed().compareTo(TO_ASK.plus(SLACK)) < 0,
            "a request to " + path + " without its body to be closed in 10 s");
        Uninterruptibles.sleepUninterruptibly(PROBE_INTERVAL);
        expectQuickProbe(ports);
      } while (!ended.isDone());
      ended.join();
    }
    expectQuickProbe(ports);
  }

  private static void expectQuickProbe(NodePorts ports) {
    Stopwatch time = Stopwatch.createStarted();
    Checks.expectCount(ports.ask(HttpConnection.get("/healthz")).status(), 200, "from a probe");
    Checks.expect(time.elapsed().compareTo(SLACK) < 0, "a quick probe, but it took " + time);
  }

  private static void leavePageUnread(NodePorts ports) {
    Stopwatch time = Stopwatch.createStarted();
    try (HttpConnection stalled = HttpConnection.stalledOn(ports, HttpConnection.LARGE_FILE)) {
      Waiting.until(
          "the end of a page that is not read", TO_READ.multipliedBy(2), stalled::isReset);
      Checks.expectLasted(time, TO_READ, SLACK, "a page that is not read");
      expectQuickProbe(ports);
    }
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
