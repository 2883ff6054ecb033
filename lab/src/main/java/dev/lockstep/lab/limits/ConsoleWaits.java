package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Background;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** How long the console waits for a node that is frozen, and not yet taken for down. */
final class ConsoleWaits {
  private static final Duration FOR_VIEW = Duration.ofSeconds(2);
  private static final Duration FOR_VERIFY = Duration.ofSeconds(30);
  private static final Duration SLACK = Duration.ofMillis(1500);

  private ConsoleWaits() {}

  /** The second verification begins once the views have come, and so ends just in time. */
  static void run(Target target) {
    NodePorts ports = NodePorts.of(target);
    String topic = target.partition.getTopic();
    List<String> views = List.of("/api/partition?name=" + topic, "/api/history");
    ports.awaitReady();
    boolean keepsQuorum = target.cluster.nodes().stream().allMatch(NodeProcess::isUp);
    // So that neither view is timed while its classes are loaded.
    views.forEach(view -> ports.ask(HttpConnection.get(view)));
    target.leaveResponsive(keepsQuorum ? 2 : 1);

    String verify = HttpConnection.post("/api/verify", "{'topic': '" + topic + "'}");
    CompletableFuture<Void> tooLong = Background.run("verify", () -> expectGivenUp(ports, verify));
    for (String view : views) {
      Stopwatch time = Stopwatch.createStarted();
      var unused = ports.ask(HttpConnection.get(view)).json();
      Checks.expectLasted(time, FOR_VIEW, SLACK, view);
    }

    try (var inTime = new HttpConnection(ports.connect(NodePorts.HTTP, 1))) {
      inTime.send(verify);
      if (keepsQuorum) {
        target.write(target.channelOf(0));
      }
      tooLong.join();
      Checks.expect(!inTime.hasAnswer(), "the second verification to be waiting still");
      target.resumeNodes();
      Checks.expectCount(inTime.receive().json().get("replicas").size(), 3, "replicas");
    }
  }

  private static void expectGivenUp(NodePorts ports, String request) {
    Stopwatch time = Stopwatch.createStarted();
    try (var connection = new HttpConnection(ports.connect(NodePorts.HTTP, 1))) {
      connection.send(request);
      Checks.expect(connection.endsWithoutMore(), "no answer to the first verification");
    }
    Checks.expectLasted(time, FOR_VERIFY, SLACK, "a verification");
  }
}
