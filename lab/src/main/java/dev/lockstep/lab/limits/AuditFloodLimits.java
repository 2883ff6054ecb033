package dev.lockstep.lab.limits;

import static dev.lockstep.lab.limits.LimitCluster.SURVIVOR;
import static dev.lockstep.lab.limits.LimitCluster.VICTIM;

import dev.lockstep.client.admin.AuditEvent;
import dev.lockstep.lab.support.Background;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/**
 * Refusals that get a line each, and the count of the rest. The floods must end within a node's
 * first minute, since the limits begin anew after it.
 */
final class AuditFloodLimits implements Limit {
  private static final int ALIKE = 3;
  private static final int OF_ADDRESS = 300;
  private static final int IN_ALL = 3000;

  private static final int FIRST_ADDRESS = 101;
  private static final String ALIKE_HOST = "alike.flood.example";

  private final LimitCluster cluster;
  private final Instant start = Instant.now();
  private final AtomicInteger sentToSurvivor = new AtomicInteger();

  AuditFloodLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    Background.forEach("flood", List.of(VICTIM, SURVIVOR), this::flood);
  }

  /** A node without TLS refuses each name that it does not know itself by. */
  private void flood(String node) {
    int left = IN_ALL;
    for (int address = 0; left > 0; address++) {
      // An address takes at most half of the lines that are left.
      int lines = Math.min(OF_ADDRESS, (left + 1) / 2);
      left -= lines;
      try (var connection =
          new HttpConnection(
              NodePorts.of(cluster, node).connect(NodePorts.HTTP, FIRST_ADDRESS + address))) {
        for (int sent = 0; sent < lines + 2; sent++) {
          String host = address == 0 && sent <= ALIKE ? ALIKE_HOST : sent + ".flood.example";
          Checks.expectCount(
              connection.exchange(HttpConnection.get("/api/viewer", host)).status(),
              403,
              "as the status");
          sentToSurvivor.addAndGet(node.equals(SURVIVOR) ? 1 : 0);
        }
      }
    }
    expectLines(node);
  }

  private void expectLines(String node) {
    List<AuditEvent> lines = eventsAt(node).toList();
    Checks.expectCount(lines.size(), IN_ALL, "lines");
    Checks.expectCount(
        lines.stream().filter(event -> event.detail().contains(ALIKE_HOST)).count(),
        ALIKE,
        "lines that are alike");
    Checks.expectCount(
        lines.stream().filter(event -> event.source().equals("127.0.0." + FIRST_ADDRESS)).count(),
        OF_ADDRESS,
        "lines of one address");
  }

  private Stream<AuditEvent> eventsAt(String node) {
    return cluster
        .admin()
        .audit()
        .access(node, start)
        .filter(event -> event.detail().contains(".flood.example"));
  }

  @Override
  public void write(int round) {
    cluster.topics.create("audit-flood-" + round);
  }

  /** The floods have gone beyond each limit. */
  @Override
  public void exceed() {}

  /** A death loses the counts, and no line. */
  @Override
  public void verify() {
    Checks.expect(eventsAt(VICTIM).count() >= IN_ALL, "the lines from before the death");
    cluster.await(
        "the minute's end to count every refusal",
        () ->
            eventsAt(SURVIVOR).mapToInt(event -> Math.max(1, event.count())).sum()
                == sentToSurvivor.get());
  }
}
