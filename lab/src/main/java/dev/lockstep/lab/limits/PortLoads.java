package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import dev.lockstep.server.runtime.config.DescriptorBudget;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** Connections that stay mute at a port, and the callers of an HTTP route. */
final class PortLoads {
  /** The other nodes have a few each. */
  private static final int OF_PEERS = 16;

  /** The lab and other nodes have a few, and the port keeps some for those that it is closing. */
  private static final int OF_GRPC_CALLERS = 128;

  /** After these a node closes a silent connection anyway, so a slower attempt shows nothing. */
  private static final Duration PEER_HANDSHAKE = Duration.ofSeconds(3);

  private static final Duration GRPC_HANDSHAKE = Duration.ofSeconds(10);
  private static final Duration HTTP_REQUEST = Duration.ofSeconds(10);

  /** Binding is slow at an address whose ports have just been used, so each attempt has another. */
  private static final AtomicInteger ATTEMPTS = new AtomicInteger();

  private PortLoads() {}

  static void peerConnections(Target target) {
    expectOldestToMakeWay(
        target, NodePorts.PEER, DescriptorBudget.ofProcess().peer(), OF_PEERS, PEER_HANDSHAKE);
  }

  static void grpcHandshakes(Target target) {
    int sockets = DescriptorBudget.ofProcess().ofEachProtocol(NodePorts.of(target).servesKafka());
    expectOldestToMakeWay(target, NodePorts.GRPC, sockets, OF_GRPC_CALLERS, GRPC_HANDSHAKE);
  }

  /** Of connections that stay mute. A new caller's write is replicated meanwhile. */
  private static void expectOldestToMakeWay(
      Target target, String port, int limit, int inOtherUse, Duration handshake) {
    target.await(
        "the oldest of " + (limit + 1) + " connections to be closed, and no more than others need",
        () -> {
          Stopwatch time = Stopwatch.createStarted();
          try (var mute =
              new RawSockets(NodePorts.of(target).address(port), nextMuteCaller(), limit + 1)) {
            boolean holds =
                Waiting.within(handshake, () -> mute.skip(0) < 0)
                    && mute.countOpen() >= limit - inOtherUse
                    && time.elapsed().compareTo(handshake) < 0;
            target.write(target.newChannel(0));
            return holds;
          }
        });
  }

  private static int nextMuteCaller() {
    return 200 + ATTEMPTS.getAndIncrement() % 50;
  }

  /** The newest is closed. */
  static void httpConnections(Target target) {
    NodePorts ports = NodePorts.of(target);
    int limit = DescriptorBudget.ofProcess().http();
    target.await(
        limit + " connections, and the next to be closed",
        () -> {
          try (var mute = new RawSockets(ports.address(NodePorts.HTTP), 1, limit + 1)) {
            boolean holds =
                Waiting.within(HTTP_REQUEST, () -> mute.skip(limit) < 0)
                    && mute.countOpen() == limit;
            target.write(target.channelOf(0));
            return holds;
          }
        });
    target.await("a probe to pass again", () -> passesProbe(ports));
  }

  private static boolean passesProbe(NodePorts ports) {
    try {
      return ports.ask(HttpConnection.get("/healthz")).status() == 200;
    } catch (LabException closed) {
      return false;
    }
  }

  static void routes(Target target) {
    String topic = target.partition.getTopic();
    expectSenders(target, 8, HttpConnection.post("/api/search", "{'topic': '" + topic + "'}"));
    expectSenders(
        target,
        4,
        HttpConnection.post(
            "/api/alter-topic", "{'name': '" + topic + "', 'reset': ['retention.ms']}"));
    expectReaders(target, 4, "/metrics");
    expectReaders(target, 64, HttpConnection.LARGE_FILE);
  }

  /** One more than the limit each hold back the last byte of their request. */
  private static void expectSenders(Target target, int limit, String request) {
    NodePorts ports = NodePorts.of(target);
    int last = request.length() - 1;
    List<HttpConnection> callers =
        Stream.generate(() -> new HttpConnection(ports.connect(NodePorts.HTTP, 1)))
            .limit(limit + 1)
            .toList();
    try {
      callers.forEach(caller -> caller.send(request.substring(0, last)));
      target.await("a refusal", () -> callers.stream().anyMatch(HttpConnection::hasAnswer));
      expectOthersServed(target);
      callers.forEach(caller -> caller.send(request.substring(last)));
      List<HttpConnection.Answer> answers = callers.stream().map(HttpConnection::receive).toList();
      Checks.expectCount(
          answers.stream().filter(HttpConnection.Answer::isBusy).count(), 1, "refusal");
      Checks.expectCount(
          answers.stream().filter(answer -> answer.status() == 200).count(), limit, "answers");
    } finally {
      callers.forEach(HttpConnection::close);
    }
  }

  /** So many do not read their answers. The route is full until one of them goes. */
  private static void expectReaders(Target target, int limit, String path) {
    NodePorts ports = NodePorts.of(target);
    String request = HttpConnection.get(path);
    List<HttpConnection> callers =
        Stream.generate(() -> HttpConnection.stalledOn(ports, path)).limit(limit).toList();
    try {
      target.await(
          path + " to stay busy",
          () -> !Waiting.within(Duration.ofSeconds(1), () -> !ports.ask(request).isBusy()));
      expectOthersServed(target);
      callers.get(limit - 1).close();
      Checks.expect(
          Waiting.within(Duration.ofSeconds(5), () -> ports.ask(request).status() == 200),
          "room for " + limit + " callers of " + path);
    } finally {
      callers.forEach(HttpConnection::close);
    }
  }

  private static void expectOthersServed(Target target) {
    Checks.expect(passesProbe(NodePorts.of(target)), "a probe to pass");
    target.write(target.channelOf(0));
  }
}
