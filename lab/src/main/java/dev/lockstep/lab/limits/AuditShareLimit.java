package dev.lockstep.lab.limits;

import static dev.lockstep.lab.limits.LimitCluster.VICTIM;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.lab.support.Background;
import io.grpc.ManagedChannel;
import io.grpc.StatusRuntimeException;
import java.time.Instant;
import java.util.Collections;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A caller that makes changes with the longest lines, until it has had its part of the day's share.
 */
final class AuditShareLimit implements Limit {
  static final String TOPIC = "audit-share";
  private static final int GREEDY = 201;
  private static final int MODEST = 202;
  private static final int BUNDLE_LOG_CHARS = 512 << 10;
  static final int REQUEST_CHARS = 16 << 10;

  /** As text it is longer than a line may show. */
  static final AlterTopicRequest CHANGE =
      AlterTopicRequest.newBuilder()
          .setName(TOPIC)
          .addAllReset(Collections.nCopies(1000, "retention.ms"))
          .build();

  private final LimitCluster cluster;
  private final Instant start = Instant.now();
  private final AtomicInteger made = new AtomicInteger();

  /** Of a day's changes that are not routine. */
  private final long shareBytes;

  AuditShareLimit(LimitCluster cluster) {
    this.cluster = cluster;
    shareBytes = AuditSizeLimit.bytesAt(NodePorts.of(cluster, VICTIM).node()) * 7 / 8 / 34 * 3 / 4;
  }

  @Override
  public void reach() {
    cluster.topics.create(TOPIC);
    changeUntilRefused();
    long used = (long) made.get() * REQUEST_CHARS;
    Checks.expect(
        used > shareBytes * 45 / 100 && used <= shareBytes / 2,
        "changes of half of %s bytes, not of %s".formatted(shareBytes, used));
    long logged =
        cluster
            .diagnostics(VICTIM, "log.txt")
            .filter(line -> line.contains("AuditLog"))
            .mapToLong(String::length)
            .sum();
    Checks.expect(
        logged > BUNDLE_LOG_CHARS - 2 * REQUEST_CHARS && logged <= BUNDLE_LOG_CHARS,
        "the last 512 KiB of their lines in a bundle's log, not " + logged);
  }

  private void changeUntilRefused() {
    ManagedChannel channel = cluster.grpc.connect(VICTIM, GREEDY);
    try {
      Background.forEach("changes", Collections.nCopies(4, channel), this::changeUntilRefused);
    } finally {
      channel.shutdownNow();
    }
  }

  private void changeUntilRefused(ManagedChannel channel) {
    try {
      while (true) {
        change(channel);
        Checks.expect(
            (long) made.incrementAndGet() * REQUEST_CHARS < shareBytes,
            "a refusal within the day's share");
      }
    } catch (StatusRuntimeException refusal) {
      Checks.expectRefusal(
          () -> String.valueOf(refusal.getMessage()), "midnight UTC", "audit-size");
    }
  }

  private void change(ManagedChannel channel) {
    var unused =
        cluster.grpc.retried(
            () -> GrpcCalls.once(channel, AdminGrpc.getAlterTopicMethod(), CHANGE));
  }

  /** Another caller still has room. */
  @Override
  public void write(int round) {
    ManagedChannel channel = cluster.grpc.connect(cluster.grpc.liveNode(), MODEST);
    try {
      change(channel);
    } finally {
      channel.shutdownNow();
    }
  }

  /** A restarted node knows only the day's total, so the caller gets half of what is left. */
  @Override
  public void exceed() {
    changeUntilRefused();
  }

  @Override
  public void verify() {
    long lines =
        cluster
            .admin()
            .audit()
            .changes(VICTIM, start)
            .filter(
                event ->
                    event.caller().equals("127.0.0." + GREEDY) && event.outcome().equals("changed"))
            .filter(event -> event.request().length() == REQUEST_CHARS)
            .count();
    Checks.expectCount(lines, made.get(), "lines with a request of 16 KiB");
  }
}
