package dev.lockstep.lab.limits;

import static dev.lockstep.lab.limits.LimitCluster.VICTIM;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.TrimRequest;
import dev.lockstep.client.admin.AuditEvent;
import io.grpc.ManagedChannel;
import java.time.Instant;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.Stream;

/** Trims, of which only the first in an hour get a line. None is refused. */
final class AuditRoutineLimits implements Limit {
  private static final String TOPIC = "audit-routine";
  private static final int ALIKE = 10;
  private static final int OF_CALLER = 2000;
  private static final int IN_ALL = 10_000;
  private static final int PARTITIONS = OF_CALLER / ALIKE + 1;

  /** Each takes at most half of the lines that are left, so five would not fill them. */
  private static final int CALLERS = 17;

  private static final int FIRST_CALLER = 151;

  private final LimitCluster cluster;
  private final Instant start = Instant.now();

  AuditRoutineLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    cluster.topics.create(TOPIC, PARTITIONS, 3);
    cluster.awaitHealthy();
    // One at a time, so that the first caller's lines for partition 0 come before any other.
    for (int sent = 0; sent <= ALIKE; sent++) {
      trim(VICTIM, 0, 1, number -> 0);
    }
    Checks.expectCount(linesAtVictim().count(), ALIKE, "lines for one partition");
    int left = IN_ALL;
    for (int caller = 0; caller < CALLERS; caller++) {
      int lines = Math.min(OF_CALLER, (left + 1) / 2);
      left -= lines;
      trim(VICTIM, caller, lines + 1, number -> 1 + number % (PARTITIONS - 1));
    }
    expectLines();
  }

  private void trim(String node, int caller, int count, IntUnaryOperator partition) {
    ManagedChannel channel = cluster.grpc.connect(node, FIRST_CALLER + caller);
    try {
      Parallel.forEach(
          count,
          number -> {
            var request =
                TrimRequest.newBuilder()
                    .setTopic(TOPIC)
                    .setPartition(partition.applyAsInt(number))
                    .setBeforeOffset(0)
                    .build();
            var unused =
                cluster.grpc.retried(
                    () -> GrpcCalls.once(channel, AdminGrpc.getTrimMethod(), request));
          });
    } finally {
      channel.shutdownNow();
    }
  }

  private Stream<AuditEvent> linesAtVictim() {
    return cluster
        .admin()
        .audit()
        .changes(VICTIM, start)
        .filter(event -> event.action().equals("Trim"));
  }

  private void expectLines() {
    List<AuditEvent> lines = linesAtVictim().limit(IN_ALL + 1).toList();
    Checks.expectCount(lines.size(), IN_ALL, "lines");
    Checks.expectCount(
        lines.stream().filter(event -> event.caller().equals("127.0.0." + FIRST_CALLER)).count(),
        OF_CALLER,
        "lines of one caller");
  }

  @Override
  public void write(int round) {
    trim(cluster.grpc.liveNode(), 0, 1, number -> 0);
  }

  /** Reaching each has gone beyond it. */
  @Override
  public void exceed() {}

  @Override
  public void verify() {
    expectLines();
  }
}
